#include "formats/coreai/op.h"

#include <fmt/core.h>

#include <algorithm>

#include "devices/accelerators/rules.h"
#include "formats/coreai/table.h"
#include "formats/int32_sizes.h"
#include "ir/builder.h"
#include "ops/core/check.h"
#include "ops/core/control.h"

namespace pt2c::coreai {

Op::Op(std::string_view name, const Tensors& operands, const Tensors& parameters)
    : name_(name), operands_(operands), parameters_(parameters) {}

Op& Op::with(std::string_view attribute) {
  attribute_ = Builder::current().context().intern(attribute);
  return *this;
}

Op& Op::yielding(DType dtype) {
  result_dtype_ = dtype;
  return *this;
}

Tensor Op::shaped(const Shape& shape) {
  const DType given = operands_[0].dtype();
  const DTypeSet supported = operator_row(name_)->dtypes;
  const DType dtype = is_bool(given) && !supported.contains(given) ? DType::Int32 : given;
  if (!supported.contains(dtype))
    refuse(fmt::format("Core AI's {} does not take {}", name_, to_string(given)));
  Tensors all;
  for (const Tensor x : operands_) all.push_back(saturated(x, dtype));
  all.insert(all.end(), parameters_.begin(), parameters_.end());
  const Tensor y = emit(name_, all, {result_dtype_.value_or(dtype), shape}, attribute_);
  return result_dtype_ ? y : saturated(y, given);
}

Tensor emit(std::string_view name, const Tensors& operands, const Type& result, Arg attribute) {
  if (type_code(info(result.dtype).name) == 0)
    refuse("Core AI has no dtype " + to_string(result.dtype));
  Builder& builder = Builder::current();
  // Many kernels crash on what is empty.
  if (name != "reshape" && product(result.shape).is(0))
    return emit("reshape", {full({0}, 0, result.dtype), vector_of(result.shape)}, result);
  Args inputs;
  for (Tensor x : operands) {
    x = builder.as_tensor(x);
    // The runtime may keep a size as a plain number, which it cannot broadcast.
    if (name.starts_with("broadcast") && x.rank() == 0 && !result.shape.empty() &&
        !is_floating(x.dtype()) && !is_constant(x))
      x = reshape(x, {1});
    inputs.emplace_back(x);
  }
  return builder.emit(make_node(builder.context(), name, std::move(inputs), std::move(attribute)),
                      {result})[0];
}

bool may_broadcast_to_nothing(const Shape& shape) {
  return !static_sizes(shape) && std::ranges::any_of(shape, may_be_zero);
}

Tensor elementwise(std::string_view name, Tensors operands, MaybeDType result) {
  const Shape shape = broadcast_shape(operands);
  if (may_broadcast_to_nothing(shape)) {
    const auto whole =
        std::ranges::find_if(operands, [&](Tensor x) { return same(x.shape(), shape); });
    const Tensor sizes = whole != operands.end()
                             ? emit("get_shape", {*whole}, {DType::UInt32, {whole->rank()}})
                             : vector_of(shape, DType::UInt32);
    for (Tensor& x : operands)
      x = same(x.shape(), shape) ? x : emit("broadcast_to", {x, sizes}, {x.dtype(), shape});
  }
  // The optimiser overruns its memory where it merges the constant of a plain operator with a
  // smaller one, also if it has first to compute that constant.
  const auto is_plain = [&](Tensor x) {
    return same(x.shape(), operands[0].shape()) && !facts_of(x).is_fixed;
  };
  const std::string variant =
      fmt::format("{}{}", std::ranges::all_of(operands, is_plain) ? "" : "broadcasting_", name);
  if (name == "where") return emit(variant, operands, {operands[1].dtype(), shape});
  Op op(variant, operands);
  return (result ? op.yielding(*result) : op).shaped(shape);
}

Tensor saturated(Tensor x, DType dtype) {
  x = Builder::current().as_tensor(x);
  if (x.dtype() != dtype) x = accelerators::narrowed(x);
  if (x.dtype() == dtype) return x;
  if (is_constant(x) && !is_floating(x.dtype()) && is_integer(dtype)) {
    const Facts facts = facts_of(x);
    if (facts.low >= static_cast<double>(integer_min(dtype)) &&
        facts.high <= static_cast<double>(integer_max(dtype)) && known_elements(x))
      return Builder::current().literal({dtype, x.shape()}, *known_elements(x));
  }
  return emit("cast", {x}, {dtype, x.shape()});
}

DType product_dtype(DType dtype) {
  if (is_floating(dtype)) return is_for_device() ? dtype : compute_type(dtype);
  return is_for_device() && info(dtype).bytes < 8 ? DType::Int32 : DType::Int64;
}

Tensor wrapping_sum(Tensor x, const std::function<Tensor(Tensor)>& add_up) {
  const DType dtype = x.dtype();
  if (is_floating(dtype) || (is_for_device() && dtype == DType::Int32)) return add_up(x);
  const double bound = facts_of(x).largest_magnitude() * static_cast<double>(x.numel().range().max);
  if (bound < static_cast<double>(integer_max(dtype))) return add_up(x);
  if (info(accelerators::narrowed(x).dtype()).bytes < 8)
    return cast(add_up(saturated(x, DType::Int64)), dtype);
  const Tensor base = cast(int64_t{1} << 32, dtype);
  const Tensor low = elementwise("modulo", {x, base});
  return add_up(low) + add_up(elementwise("floor_divide", {x - low, base})) * base;
}

Tensor if_any(Dim count, const std::function<Tensor()>& kernel, MaybeTensor otherwise) {
  if (!possibly(count == 0)) return kernel();
  const Type type = result_types()[0];
  const auto instead = [&] {
    return Tensors{otherwise ? *otherwise : full(type.shape, 0, type.dtype)};
  };
  return branch(
      Tensor(count) > 0, [&] { return Tensors{kernel()}; }, instead)[0];
}

Tensor unless_empty(Dim count, Tensor y, Scalar empty) {
  return may_be_zero(count) ? where(Tensor(count) > 0, y, cast(empty, y.dtype())) : y;
}

Tensor vector_of(const Shape& sizes, DType dtype) {
  return saturated(int32_sizes(sizes, sizes_of), dtype);
}

Tensor axis_operand(int64_t axis, DType dtype) { return constant(Ints{axis}, {}, dtype); }

Tensor flag_operand(bool value) { return constant(Ints{value ? 1 : 0}, {}, DType::Bool); }

Tensor sizes_of(Tensor x) {
  return saturated(emit("get_shape", {x}, {DType::UInt32, {x.rank()}}), DType::Int32);
}

// Each family's file defines one of these functions.
#define PT2C_FAMILY(name) void add_##name##_rules(RuleSet& rules);
#include "formats/coreai/families.inc"
#undef PT2C_FAMILY

const RuleSet& builtin_rules() {
#define PT2C_FAMILY(name) add_##name##_rules,
  static const RuleSet kRules({
#include "formats/coreai/families.inc"
  });
  return kRules;
}

}  // namespace pt2c::coreai
