#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "pt2c/convert.h"

namespace pt2c {

/// For a target that `convert` writes, the answer holds for a conversion with the same options.
struct CheckOptions : ConvertOptions {
  /// Makes errors of a missing stack trace, of a weight that is not contiguous, and of operators
  /// that were saved for another dialect, unless `levels` says otherwise.
  bool strict = false;
  /// Operators that a dialect accepts although they are unknown or not its own, such as
  /// `mylib::gelu`. A name without an overload stands for all of them.
  std::vector<std::string> allow;
};

struct UnsupportedOperator {
  enum class Kind {
    /// pt2c has no schema for it.
    Unknown,
    NotInDialect,
    /// The target has no lowering for it at all.
    NoRule,
    /// The target has it, but not for these dtypes or arguments.
    Arguments,
    /// The target has it from a higher opset on.
    Opset,
  };

  std::string op;
  Kind kind = Kind::NoRule;
  uint64_t node_count = 0;
};

struct CheckResult {
  std::string target;
  /// Whether the model fits the target, whatever `levels` and `strict` make of its diagnostics.
  bool fits = false;
  std::vector<Diagnostic> diagnostics;
  /// Each pair of operator and kind once. Like `fits`, it does not depend on `levels`.
  std::vector<UnsupportedOperator> unsupported;

  /// Whether the check passes at the chosen levels.
  bool ok() const { return !has_errors(diagnostics); }
};

/// The target that asks only whether the graph is well formed, as every other does first.
inline constexpr const char* kWellFormed = "well-formed";

/// The other targets, such as `core` and `onnx`.
std::vector<std::string> check_targets();

/// Finds every problem between `model` and `target`. Throws an Error if the target is unknown, an
/// option is out of range, or a weight that lowering must read is damaged.
CheckResult check(const Model& model, const std::string& target = kWellFormed,
                  const CheckOptions& options = {});

/// A node of the saved graph or of one of its subgraphs, as a Dialect sees it.
struct Call {
  struct Tensor {
    /// Such as `float32`.
    std::string dtype;
    /// Empty where a size is dynamic.
    std::vector<std::optional<int64_t>> sizes;
  };
  struct Argument {
    /// Empty for a positional argument of an operator without a schema.
    std::string name;
    /// In Python's syntax, such as `[1, 1]`. A value of the graph shows as `tensor`.
    std::string text;
    std::vector<Tensor> tensors;
  };

  std::string node;
  /// Such as `aten::add.Tensor`.
  std::string op;
  /// In the schema's order, with defaults filled in.
  std::vector<Argument> arguments;
  std::vector<Tensor> results;
};

/// A dialect of the caller's own: a built-in target, narrowed by a predicate.
struct Dialect {
  std::string name;
  /// For its diagnostics, which are warnings if this starts with W. `levels` may name it.
  std::string code;
  /// Why the call is not allowed, or nothing. Calls with one answer share a diagnostic. It is not
  /// asked about a call that `base` rejects.
  std::function<std::optional<std::string>(const Call&)> objection;
  std::string base = kWellFormed;
};

CheckResult check(const Model& model, const Dialect& dialect, const CheckOptions& options = {});

/// What `pt2c check --format json` prints. Of `overview` it gives the verdicts alone.
std::string to_json(const std::vector<CheckResult>& results,
                    const std::vector<CheckResult>& overview = {});

/// SARIF 2.1.0. Files below the folder `root` get relative paths, as code-scanning pages need.
/// A diagnostic without a line of its own is placed at `archive`.
std::string to_sarif(const std::vector<Diagnostic>& diagnostics, const std::string& archive,
                     const std::string& root);

}  // namespace pt2c
