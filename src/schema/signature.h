#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "schema/arg.h"

namespace pt2c {

struct Parameter {
  enum class Kind : uint8_t {
    Tensor,
    Scalar,
    Int,
    Float,
    Complex,
    Bool,
    String,
    DType,
    Device,
    Layout,
    MemoryFormat,
    Generator,
    Block,
    Other,
  };

  std::string_view name;
  Kind kind = Kind::Other;
  bool is_list = false;
  bool is_optional = false;
  bool has_optional_items = false;
  bool is_keyword_only = false;
  bool is_aliased = false;  ///< `Tensor(a)`
  bool is_mutated = false;  ///< `Tensor(a!)`
  /// The N of `int[N]`, where one int stands for N of them.
  size_t repeat = 1;
  /// An index into the signature's type variables.
  std::optional<size_t> variable = {};
  std::optional<Arg> default_value = {};
};

/// Stands for one dtype, out of a set, wherever it appears in a signature.
struct TypeVariable {
  std::string_view name;
  DTypeSet dtypes;
};

struct Signature {
  std::vector<Parameter> parameters;
  std::vector<Parameter> results;
  std::vector<TypeVariable> variables;

  std::optional<size_t> index_of(std::string_view name) const;
  bool mutates() const;
};

/// Reads PyTorch's schema syntax from the opening parenthesis on, extended by type variables:
///
///     ($T self, $T[] others, *, float alpha=1.) -> $T  $T=float32|float64
///
/// `text` must outlive the result. Throws an Error if it is malformed.
Signature parse_signature(std::string_view text);

}  // namespace pt2c
