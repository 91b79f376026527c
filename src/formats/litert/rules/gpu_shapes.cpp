// LiteRT's GPU accelerator takes some operators at shapes at which it then gives wrong values, with
// no error: it lays a tensor of fewer than 4 axes out in one way, and a constant in another. A file
// does not know where it will run, so all files have those operators between reshapes.

#include <algorithm>

#include "base/text.h"
#include "formats/litert/op.h"
#include "ir/builder.h"
#include "ops/fused.h"
#include "ops/padding.h"

namespace pt2c::litert {
namespace {

Shape in_four_axes(Shape shape) {
  shape.insert(shape.begin(), 4 - shape.size(), 1);
  return shape;
}

/// Also one that is dequantised, or is too large to have been folded.
bool is_fixed(Tensor x) { return is_constant(x) || x.is_number() || facts_of(x).is_fixed; }

/// Whether it reads `x` rightly beside a result of `rank` axes.
bool is_read_rightly(Tensor x, int64_t rank, std::string_view op) {
  if (!is_fixed(x)) return x.rank() > 0 && (x.rank() == rank || op != "aten::where.self");
  if (x.rank() == 0) return is_constant(x) || x.is_number();
  if (x.numel().is(1) || x.rank() == 4) return true;
  if (!is_floating(x.dtype()) && op != kFused) return false;
  return op != "aten::where.self" &&
         (x.rank() == rank ? x.size(0).is(1) : x.rank() == 1 || x.size(0).is(1));
}

MaybeTensor elementwise() {
  Args args = current_arguments();
  const std::string_view op = current_operator().name;
  const Type& result = result_types()[0];
  const auto rank = std::ssize(result.shape);
  if (rank > 4 || !static_sizes(result.shape) || result.is_number || result.dtype == DType::Int64 ||
      (op == kFused && !is_one_of(FusedCall::from(op, args).op,
                                  "aten::add.Tensor aten::sub.Tensor aten::mul.Tensor")))
    return {};
  // Of two integers, it takes a constant for the second.
  if (is_one_of(op,
                "aten::sub.Tensor aten::div.Tensor_mode aten::fmod.Tensor aten::lt.Tensor "
                "aten::le.Tensor")) {
    const auto [a, b] = std::pair(tensor_of(args[0]), tensor_of(args[1]));
    if (is_integer(a.dtype()) && a.dtype() != DType::Int64 && is_constant(a) && a.rank() > 0 &&
        !is_constant(b)) {
      args[0] = b * 0 + a;
      return primitive(op, args, result);
    }
  }
  bool is_right = true;
  bool varies = false;
  // It also misreads a constant with a batch, where no other operand has one.
  bool lacks_batch = rank == 4 && !result.shape[0].is(1) && op != kFused;
  for_each_value(args, [&](ValueId id) {
    const Tensor x(id);
    is_right = is_right && is_read_rightly(x, rank, op);
    varies = varies || !(is_constant(x) || x.is_number());
    lacks_batch = lacks_batch && (is_fixed(x) || x.rank() < 4 || x.size(0).is(1));
  });
  if (!varies || (is_right && !lacks_batch)) return {};
  for (Arg& arg : args) {
    arg.replace_leaves([&](Arg& leaf) {
      if (!leaf.value()) return;
      const Tensor x(leaf.value());
      if (x.rank() == 0 && (is_constant(x) || x.is_number())) return;
      leaf = reshape(x, in_four_axes(x.shape()));
      if (lacks_batch && !is_fixed(x))
        leaf = cat(Tensors(result.shape[0].constant_term(), Tensor(leaf.value())), 0);
    });
  }
  return reshape(primitive(op, args, {result.dtype, in_four_axes(result.shape)}), result.shape);
}

/// It takes no tensor without axes.
MaybeTensor reduction_to_number(Tensor x, const Ints& axes, bool /*keep_axes*/) {
  if (!result_types()[0].shape.empty() || x.rank() == 0 || !static_sizes(x.shape())) return {};
  return reshape(reduction(current_operator().name, x, axes, true), {});
}

Tensor padded_by_joining(Tensor x, const Shape& amounts, Element value) {
  for (const Margin& margin : margins_of(x, amounts)) {
    const auto filler = [&](Dim length) {
      const Shape shape = resized(x, margin.axis, length);
      return Builder::current().literal({x.dtype(), shape},
                                        std::vector(product(shape).constant_term(), value));
    };
    x = cat({filler(margin.before), x, filler(margin.after)}, margin.axis);
  }
  return x;
}

/// It pads only images, not their batch, and only with a finite float.
MaybeTensor pad(Tensor x, const Shape& amounts, Tensor value) {
  const Shape shape = result_types()[0].shape;
  if (!static_sizes(shape) || x.rank() > 4 || x.rank() == 0 || x.numel().is(0) || is_constant(x))
    return {};
  constexpr int64_t kMostFilled = 1 << 18;
  const auto filler = known_elements(value);
  if (filler &&
      (!std::isfinite(filler->front().real) || x.dtype() == DType::Int32 || is_bool(x.dtype())) &&
      surely(product(shape) - x.numel() <= kMostFilled))
    return padded_by_joining(x, amounts, filler->front());
  if (x.rank() < 4)
    return reshape(
        call("aten::constant_pad_nd", {reshape(x, in_four_axes(x.shape())), amounts, value}),
        shape);
  if (amounts.size() < 8 || (amounts[6].is(0) && amounts[7].is(0))) return {};
  const Tensor inner =
      call("aten::constant_pad_nd", {x, Shape(amounts.begin(), amounts.begin() + 6), value});
  const Tensor rows = reshape(inner, {x.size(0), inner.numel() / x.size(0)});
  return reshape(call("aten::constant_pad_nd", {rows, Shape{0, 0, amounts[6], amounts[7]}, value}),
                 shape);
}

/// It does not run along the first axis.
MaybeTensor along_first_axis(Tensor x, int64_t axis) {
  if (x.rank() == 0 || x.wrap(axis) != 0 || !static_sizes(x.shape()) || x.numel().is(0)) return {};
  return reshape(cumsum(reshape(x, {1, x.size(0), x.numel() / x.size(0)}), 1), x.shape());
}

void add_rules(RuleSet& rules) {
  constexpr std::string_view kElementwise =
      "aten::add.Tensor aten::sub.Tensor aten::mul.Tensor aten::div.Tensor aten::div.Tensor_mode "
      "aten::maximum "
      "aten::minimum aten::pow.Tensor_Tensor aten::fmod.Tensor aten::eq.Tensor aten::lt.Tensor "
      "aten::le.Tensor aten::logical_and aten::logical_or aten::logical_xor aten::where.self "
      "pt2c::fused aten::_to_copy aten::logical_not aten::neg aten::abs aten::floor aten::ceil "
      "aten::round aten::sqrt aten::exp aten::log aten::sin aten::cos aten::tanh aten::sigmoid "
      "aten::relu";
  for (const std::string_view op : split(kElementwise, ' '))
    rules.add(op, elementwise).arity.reset();
  rules.add("aten::constant_pad_nd", pad);
  rules.add("aten::cumsum", along_first_axis);
  for (const std::string_view op :
       {"aten::sum.dim_IntList", "aten::mean.dim", "aten::amax", "aten::amin", "aten::any.dims"})
    rules.add(op, reduction_to_number);
}

}  // namespace

const RuleSet& gpu_shape_rules() {
  static const RuleSet kRules{add_rules};
  return kRules;
}

}  // namespace pt2c::litert
