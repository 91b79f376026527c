#pragma once

#include <string>
#include <vector>

namespace pt2c {

enum class Severity { Warning, Error };

/// The user's own line: the innermost frame of a node's stack trace that is outside PyTorch.
struct Location {
  std::string file;
  int line = 0;
  std::string function;
  /// The text of the line, as it was at export.
  std::string source;
  /// Such as `decoder.head`. Empty for the root module.
  std::string module;

  bool operator==(const Location&) const = default;
};

/// One problem, however many nodes have it. Its strings may hold any text from the model.
struct Diagnostic {
  /// Stable, such as `E0301`.
  std::string code;
  Severity severity = Severity::Error;
  std::string target;
  std::string message;
  /// Such as `aten::add.Tensor`. May be empty.
  std::string op;
  /// Their names in the archive.
  std::vector<std::string> nodes;
  /// Each distinct one. Empty where the archive has no stack traces.
  std::vector<Location> locations;
  std::vector<std::string> notes;
  std::string help;
};

bool has_errors(const std::vector<Diagnostic>& diagnostics);

/// For a terminal. Control characters from the model are escaped.
std::string to_text(const std::vector<Diagnostic>& diagnostics, bool colour = false);

}  // namespace pt2c
