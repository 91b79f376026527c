#pragma once

#include "pt2/weights.h"

namespace pt2c {

/// What an archive holds, whichever layout it has.
struct Package {
  StoragePtr graph_json;
  /// Put off until the graph's schema is known to be one that pt2c reads. May be empty.
  std::function<Weights()> read_weights;
  /// The name of the entry that would have the example inputs.
  std::string example = {};
};

struct StoredProgram {
  std::string root;  ///< With its closing slash, or empty.
  std::string name;  ///< Empty in the flat layout of PyTorch 2.6 and 2.7.
};

/// `program` picks among several; empty asks for the only one.
/// Throws an Error that says what `path` is instead, if it is no archive of an exported program.
StoredProgram find_program(const Entries& entries, std::string_view path, std::string_view program);

/// Opens what `find_program` finds. `entries` must outlive the result.
Package open_package(Entries& entries, std::string_view path, std::string_view program,
                     const AbsentWeights& absent = {});

}  // namespace pt2c
