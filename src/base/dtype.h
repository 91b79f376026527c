#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace pt2c {

/// Within each category, narrower dtypes come first.
enum class DType : uint8_t {
  Bool,
  UInt8,
  Int8,
  UInt16,
  Int16,
  UInt32,
  Int32,
  UInt64,
  Int64,
  Float8E4M3FN,
  Float8E4M3FNUZ,
  Float8E5M2,
  Float8E5M2FNUZ,
  Float8E8M0FNU,
  Float16,
  BFloat16,
  Float32,
  Float64,
  Complex32,
  Complex64,
  Complex128,
};
inline constexpr int kDTypeCount = static_cast<int>(DType::Complex128) + 1;

/// In the order that promotion climbs.
enum class Category : uint8_t { Bool, Integer, Floating, Complex };

struct DTypeInfo {
  std::string_view name;      ///< As in `torch.float32`.
  std::string_view c10_name;  ///< As in `torch.FloatStorage` and edge.yaml.
  int bytes;
  Category category;
  int export_number;  ///< In the .pt2 schema.
  int c10_number;     ///< In ATen schemas and ExecuTorch programs.
};

const DTypeInfo& info(DType dtype);
std::optional<DType> dtype_named(std::string_view name);
/// The dtype whose `field`, one of the numberings of DTypeInfo, is `number`.
std::optional<DType> dtype_numbered(int DTypeInfo::*field, int64_t number);
std::string to_string(DType dtype);

inline bool is_bool(DType d) { return d == DType::Bool; }
inline bool is_integer(DType d) { return d >= DType::UInt8 && d <= DType::Int64; }
inline bool is_integer_or_bool(DType d) { return d <= DType::Int64; }
inline bool is_floating(DType d) { return d >= DType::Float8E4M3FN && d <= DType::Float64; }
inline bool is_float8(DType d) { return d >= DType::Float8E4M3FN && d <= DType::Float8E8M0FNU; }
inline bool is_half(DType d) { return d == DType::Float16 || d == DType::BFloat16; }
inline bool is_complex(DType d) { return d >= DType::Complex32; }
bool is_unsigned(DType dtype);
int bit_count(DType dtype);

/// The dtype of a complex dtype's parts; any other dtype itself.
DType real_dtype(DType dtype);
DType complex_dtype(DType dtype);
/// `torch.promote_types`.
DType promote_types(DType a, DType b);
/// Whether a cast to `wide` and back changes no value of `narrow`.
bool holds_every_value(DType wide, DType narrow);

/// The ends of an integer dtype's range, cut to int64.
int64_t integer_min(DType dtype);
int64_t integer_max(DType dtype);

class DTypeSet {
 public:
  constexpr DTypeSet() = default;
  constexpr DTypeSet(std::initializer_list<DType> dtypes) {
    for (const DType dtype : dtypes) add(dtype);
  }
  static constexpr DTypeSet between(DType first, DType last) {
    return DTypeSet(bit(last) * 2 - bit(first));
  }

  constexpr void add(DType dtype) { bits_ |= bit(dtype); }
  constexpr bool contains(DType dtype) const { return (bits_ & bit(dtype)) != 0; }
  constexpr bool empty() const { return bits_ == 0; }
  constexpr DTypeSet operator|(DTypeSet other) const { return DTypeSet(bits_ | other.bits_); }
  constexpr DTypeSet operator&(DTypeSet other) const { return DTypeSet(bits_ & other.bits_); }
  constexpr DTypeSet operator-(DTypeSet other) const { return DTypeSet(bits_ & ~other.bits_); }
  friend constexpr bool operator==(DTypeSet, DTypeSet) = default;
  std::vector<DType> members() const;

 private:
  constexpr explicit DTypeSet(uint32_t bits) : bits_(bits) {}
  static constexpr uint32_t bit(DType dtype) { return 1U << static_cast<unsigned>(dtype); }

  uint32_t bits_ = 0;
};

inline constexpr DTypeSet kAllDTypes = DTypeSet::between(DType::Bool, DType::Complex128);
inline constexpr DTypeSet kIntegers = DTypeSet::between(DType::UInt8, DType::Int64);
inline constexpr DTypeSet kFloats = DTypeSet::between(DType::Float16, DType::Float64);
inline constexpr DTypeSet kFloatsUpTo32 = DTypeSet::between(DType::Float16, DType::Float32);
inline constexpr DTypeSet kBool = {DType::Bool};

/// Such as `float16|float32`.
std::string to_string(DTypeSet dtypes);

}  // namespace pt2c
