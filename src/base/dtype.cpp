#include "base/dtype.h"

#include <algorithm>
#include <array>

namespace pt2c {
namespace {

constexpr std::array<DTypeInfo, kDTypeCount> kInfo{{
    {"bool", "Bool", 1, Category::Bool, 12, 11},
    {"uint8", "Byte", 1, Category::Integer, 1, 0},
    {"int8", "Char", 1, Category::Integer, 2, 1},
    {"uint16", "UInt16", 2, Category::Integer, 28, 27},
    {"int16", "Short", 2, Category::Integer, 3, 2},
    {"uint32", "UInt32", 4, Category::Integer, 34, 28},
    {"int32", "Int", 4, Category::Integer, 4, 3},
    {"uint64", "UInt64", 8, Category::Integer, 35, 29},
    {"int64", "Long", 8, Category::Integer, 5, 4},
    {"float8_e4m3fn", "Float8_e4m3fn", 1, Category::Floating, 29, 24},
    {"float8_e4m3fnuz", "Float8_e4m3fnuz", 1, Category::Floating, 31, 26},
    {"float8_e5m2", "Float8_e5m2", 1, Category::Floating, 30, 23},
    {"float8_e5m2fnuz", "Float8_e5m2fnuz", 1, Category::Floating, 32, 25},
    {"float8_e8m0fnu", "Float8_e8m0fnu", 1, Category::Floating, 33, 44},
    {"float16", "Half", 2, Category::Floating, 6, 5},
    {"bfloat16", "BFloat16", 2, Category::Floating, 13, 15},
    {"float32", "Float", 4, Category::Floating, 7, 6},
    {"float64", "Double", 8, Category::Floating, 8, 7},
    {"complex32", "ComplexHalf", 4, Category::Complex, 9, 8},
    {"complex64", "ComplexFloat", 8, Category::Complex, 10, 9},
    {"complex128", "ComplexDouble", 16, Category::Complex, 11, 10},
}};

/// How many binary digits of an integer the dtype holds exactly.
int exact_bits(DType dtype) {
  switch (dtype) {
    case DType::Bool: return 1;
    case DType::BFloat16: return 8;
    case DType::Float16: return 11;
    case DType::Float32: return 24;
    case DType::Float64: return 53;
    default: return is_integer(dtype) ? info(dtype).bytes * 8 - (is_unsigned(dtype) ? 0 : 1) : 0;
  }
}

}  // namespace

const DTypeInfo& info(DType dtype) { return kInfo[static_cast<size_t>(dtype)]; }

std::optional<DType> dtype_named(std::string_view name) {
  for (size_t i = 0; i < kInfo.size(); ++i) {
    if (kInfo[i].name == name || kInfo[i].c10_name == name) return static_cast<DType>(i);
  }
  return std::nullopt;
}

std::optional<DType> dtype_numbered(int DTypeInfo::*field, int64_t number) {
  for (size_t i = 0; i < kInfo.size(); ++i) {
    if (kInfo[i].*field == number) return static_cast<DType>(i);
  }
  return std::nullopt;
}

std::string to_string(DType dtype) { return std::string(info(dtype).name); }

int bit_count(DType dtype) { return info(dtype).bytes * 8; }

bool is_unsigned(DType dtype) {
  return DTypeSet{DType::UInt8, DType::UInt16, DType::UInt32, DType::UInt64}.contains(dtype);
}

DType real_dtype(DType dtype) {
  switch (dtype) {
    case DType::Complex32: return DType::Float16;
    case DType::Complex64: return DType::Float32;
    case DType::Complex128: return DType::Float64;
    default: return dtype;
  }
}

DType complex_dtype(DType dtype) {
  switch (real_dtype(dtype)) {
    case DType::Float16: return DType::Complex32;
    case DType::Float64: return DType::Complex128;
    default: return DType::Complex64;
  }
}

DType promote_types(DType a, DType b) {
  if (a == b) return a;
  if (is_complex(a) || is_complex(b)) {
    return complex_dtype(promote_types(real_dtype(a), real_dtype(b)));
  }
  const DType higher = std::max(a, b);
  const DType lower = std::min(a, b);
  if (info(a).category != info(b).category || holds_every_value(higher, lower)) return higher;
  if (is_floating(a)) return DType::Float32;
  for (const DType wider : {DType::Int16, DType::Int32}) {
    if (holds_every_value(wider, a) && holds_every_value(wider, b)) return wider;
  }
  return DType::Int64;
}

bool holds_every_value(DType wide, DType narrow) {
  if (wide == narrow) return true;
  if (is_complex(narrow)) return is_complex(wide) && wide > narrow;
  wide = real_dtype(wide);
  if (is_floating(narrow)) return wide >= DType::Float32 && wide >= narrow;
  const bool loses_sign = is_integer(narrow) && !is_unsigned(narrow) && is_unsigned(wide);
  return !loses_sign && exact_bits(wide) >= exact_bits(narrow);
}

int64_t integer_min(DType dtype) {
  return is_bool(dtype) || is_unsigned(dtype) ? 0 : -integer_max(dtype) - 1;
}

int64_t integer_max(DType dtype) { return INT64_MAX >> std::max(63 - exact_bits(dtype), 0); }

std::vector<DType> DTypeSet::members() const {
  std::vector<DType> found;
  for (int i = 0; i < kDTypeCount; ++i) {
    if (contains(static_cast<DType>(i))) found.push_back(static_cast<DType>(i));
  }
  return found;
}

std::string to_string(DTypeSet dtypes) {
  std::string text;
  for (const DType dtype : dtypes.members()) text += (text.empty() ? "" : "|") + to_string(dtype);
  return text;
}

}  // namespace pt2c
