#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "schema/signature.h"

namespace pt2c {

/// What the matcher needs to know of the values that arguments refer to.
class ValueTypes {
 public:
  virtual DType dtype_of(ValueId value) const = 0;
  /// Whether it is a Python scalar that is known only at run time, such as a SymFloat.
  virtual bool is_number(ValueId value) const = 0;

 protected:
  ~ValueTypes() = default;
};

struct Mismatch {
  /// Such as "`other` is int64, but `self` is float32".
  std::string reason;
  /// Set where a tensor's dtype is at fault, so that a cast might mend it.
  std::optional<size_t> parameter;
  std::optional<DType> dtype;
};

struct Match {
  /// For each parameter: the argument, else its default, else None.
  std::vector<const Arg*> arguments;
  /// What each type variable is bound to.
  std::vector<std::optional<DType>> dtypes;
  /// Every one, so that their count tells the nearest of several signatures.
  std::vector<Mismatch> mismatches;

  explicit operator bool() const { return mismatches.empty(); }
  /// The arguments in the signature's order, with a lone int for `int[N]` repeated.
  Args bound_arguments(const Signature& signature) const;
};

/// Binds `args` to `signature`. `names` has a name for each argument, blank for a positional one,
/// or is empty if all are positional. The result points into `args` and `signature`.
Match match(const Signature& signature, std::span<const Arg> args,
            std::span<const std::string_view> names, const ValueTypes& values);

}  // namespace pt2c
