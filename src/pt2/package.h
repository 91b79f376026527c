#pragma once

#include "pt2/weights.h"

namespace pt2c {

/// What an archive holds, whichever layout it has.
struct Package {
  StoragePtr graph_json;
  Weights weights;
};

/// `program` picks among several; empty asks for the only one.
/// Throws an Error that says what the file is instead, if it is no archive of an exported program.
Package open_package(const std::shared_ptr<const InputFile>& file, std::string_view program);

}  // namespace pt2c
