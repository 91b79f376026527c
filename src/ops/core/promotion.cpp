#include "ops/core/promotion.h"

#include <algorithm>

#include "ir/builder.h"
#include "ops/core/shape.h"

namespace pt2c {
namespace {

DType widest_of(Category category) {
  switch (category) {
    case Category::Bool: return DType::Bool;
    case Category::Integer: return DType::Int64;
    case Category::Floating: return DType::Float64;
    default: return DType::Complex128;
  }
}

DType default_of(DType number) {
  if (is_complex(number)) return DType::Complex64;
  return is_floating(number) ? DType::Float32 : number;
}

MaybeDType outrank(MaybeDType higher, MaybeDType lower) {
  if (!higher || !lower) return higher ? higher : lower;
  if (info(*lower).category <= info(*higher).category) return higher;
  return is_floating(*higher) ? complex_dtype(*higher) : *lower;
}

}  // namespace

DType result_type(const Tensors& operands) {
  MaybeDType with_axes;
  MaybeDType zero_rank;
  MaybeDType numbers;
  for (const Tensor x : operands) {
    const Type& type = x.type();
    MaybeDType& rank = type.is_number ? numbers : (type.shape.empty() ? zero_rank : with_axes);
    const DType dtype = type.is_number ? default_of(type.dtype) : type.dtype;
    rank = promote_types(rank.value_or(dtype), dtype);
  }
  return outrank(with_axes, outrank(zero_rank, numbers)).value_or(DType::Float32);
}

DType promoted_type(const Tensors& operands, Promote promote) {
  const DType common = result_type(operands);
  const DType dtype = includes(promote, Promote::IntToFloat) ? float_type(common) : common;
  const bool all_numbers =
      std::all_of(operands.begin(), operands.end(), [](Tensor x) { return x.is_number(); });
  return all_numbers ? widest_of(info(dtype).category) : dtype;
}

DType float_type(DType dtype) { return is_integer_or_bool(dtype) ? DType::Float32 : dtype; }

DType compute_type(DType dtype) {
  return is_half(dtype) || is_float8(dtype) ? DType::Float32 : dtype;
}

Tensor cast(Tensor x, DType dtype) {
  x = Builder::current().as_tensor(x);
  if (x.dtype() == dtype) return x;
  if (const Args* earlier = made_by("aten::_to_copy", x)) {
    const Tensor original((*earlier)[0].value());
    if (original.dtype() == dtype && holds_every_value(x.dtype(), dtype)) return original;
  }
  return primitive("aten::_to_copy", {x, dtype}, {dtype, x.shape()});
}

Tensor cast(Tensor x, MaybeDType dtype) { return dtype ? cast(x, *dtype) : x; }

Scalar item(Tensor x) {
  if (x.is_number()) return x;
  return Builder::current().as_number(cast(reshape(x, {}), widest_of(info(x.dtype()).category)));
}

Dim to_size(Tensor x) {
  require(is_integer_or_bool(x.dtype()), "a size must be an integer");
  if (const std::optional<Dim> size = x.type().size) return *size;
  return item(cast(x, DType::Int64)).type().size.value_or(0);
}

}  // namespace pt2c
