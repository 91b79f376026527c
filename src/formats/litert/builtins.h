#pragma once

// LiteRT's builtin operators, as its schema numbers them and as its kernels take them.

#include <string_view>

#include "base/dtype.h"

namespace pt2c::litert {

/// The table of a builtin's options.
struct OptionsTable {
  /// Its place in the schema's union. 0 if the builtin needs none.
  int kind = 0;
  /// The names of its first fields, in order. `-` is one that the schema has retired.
  std::string_view fields = {};

  /// Throws std::logic_error if there is no such field.
  size_t index_of(std::string_view field) const;
};

struct Builtin {
  std::string_view name;
  int code = 0;
  OptionsTable options;
  /// What its kernel takes as plain numbers.
  DTypeSet dtypes;
  /// The first versions with these operands.
  struct {
    int int8 = 1;
    int int16 = 1;
    int int64 = 1;
    int bools = 1;
    int any = 1;
  } since = {};

  int version_for(DType dtype) const;
};

/// Throws std::logic_error if there is none.
const Builtin& builtin_named(std::string_view name);

/// The schema's TensorType; empty where it has none.
std::optional<int> tensor_type(DType dtype);
inline constexpr int kInt4Type = 17;
/// Of FULLY_CONNECTED. LiteRT before 2.1 misreads weights with a scale for each block, and rejects
/// a file that names this version.
inline constexpr int kFirstBlockwiseVersion = 14;

}  // namespace pt2c::litert
