#include "ops/fused.h"

#include <algorithm>
#include <utility>

#include "ir/builder.h"
#include "ops/pointwise/functions.h"
#include "ops/quantized/affine.h"

namespace pt2c {
namespace {

bool is_inlined(const Arg& operand) {
  return !operand.items().empty() && operand.items()[0].is(Arg::Kind::String);
}

Args packed(const FusedCall& fused) {
  return {fused.op,  fused.args, fused.is_channels_last,
          fused.low, fused.high, fused.quantizer ? Arg(fused.quantizer->on({})) : Arg()};
}

/// Takes off one layer at a time, since the target may have a kernel for what remains.
Tensor unfuse(FusedCall fused) {
  const auto rest = [&] { return call(kFused, packed(fused)); };
  if (const std::optional<Quantizer> quantizer = std::exchange(fused.quantizer, std::nullopt))
    return call(kQuantize, quantizer->on(rest()));
  if (const auto first = std::find_if(fused.args.begin(), fused.args.end(), is_inlined);
      first != fused.args.end()) {
    *first = value_of(*first);
    return rest();
  }
  if (fused.is_clamped()) {
    const double low = std::exchange(fused.low, -INFINITY);
    const double high = std::exchange(fused.high, INFINITY);
    return clamp(rest(), low, high);
  }
  if (!fused.is_channels_last) return call(fused.op, fused.args);
  const Tensor x = value_of(fused.input());
  fused.input() = permute(x, to_channels_first(x.rank()));
  return permute(call(fused.op, fused.args), to_channels_last(x.rank()));
}

Tensor fake_quantize_dynamically(Tensor x, int64_t low, int64_t high, double eps) {
  const Tensors chosen = call_many(kChooseQuantizer, {x, low, high, eps, DType::Int8});
  Args args{x, chosen[0], chosen[1], low, high, DType::Int8};
  args[0] = call(kQuantizeBy, args);
  return call(kDequantizeBy, args);
}

}  // namespace

Quantizer Quantizer::from(const Args& call_args) {
  const auto integer = [&](size_t i) { return call_args[i].dim().constant_term(); };
  return {call_args[1].real(), integer(2), integer(3), integer(4), call_args[5].dtype()};
}

int64_t Quantizer::code_of(double value) const {
  const double steps = std::nearbyint(static_cast<float>(value) * static_cast<float>(1 / scale));
  return std::llround(std::fmin(std::fmax(steps + static_cast<double>(zero), low), high));
}

FusedCall FusedCall::from(std::string_view op, const Args& args) {
  if (op != kFused) return {op, args};
  FusedCall fused{args[0].text(), args[1].items(), args[2].boolean(), args[3].real(),
                  args[4].real()};
  if (!args[5].is_none()) fused.quantizer = Quantizer::from(args[5].items());
  return fused;
}

Tensor FusedCall::emit(const Type& result) const {
  return primitive(kFused, packed(*this), result);
}

Tensor FusedKernels::operator()(const FusedCall& call) const {
  if (call.op == "aten::linear") return linear(call);
  if (call.op == "aten::convolution") return convolution(call);
  if (call.op == "aten::max_pool2d") return max_pool(call);
  if (call.op == "aten::avg_pool2d") return average_pool(call);
  if (call.op == "aten::upsample_bilinear2d.vec") return resize_bilinear(call);
  if (call.op == "aten::upsample_nearest2d.vec") return resize_nearest(call);
  return call.op == "aten::mean.dim" ? mean(call) : arithmetic(call);
}

Arg inlined(std::string_view op, Args args) {
  args.insert(args.begin(), op);
  return args;
}

std::optional<Args> inlined_call(std::string_view op, const Arg& operand) {
  if (!is_inlined(operand) || operand.items()[0].text() != op) return std::nullopt;
  return Args(operand.items().begin() + 1, operand.items().end());
}

ValueId underlying_value(const Arg& operand) {
  return (is_inlined(operand) ? operand.items()[1] : operand).value();
}

Tensor value_of(const Arg& operand) {
  if (!is_inlined(operand)) return tensor_of(operand);
  const std::string_view op = operand.items()[0].text();
  return call(op, inlined_call(op, operand).value_or(Args()));
}

Ints to_channels_last(int64_t rank) {
  Ints axes = axis_range(0, rank);
  std::rotate(axes.begin() + 1, axes.begin() + 2, axes.end());
  return axes;
}

Ints to_channels_first(int64_t rank) {
  Ints axes = axis_range(0, rank);
  std::rotate(axes.begin() + 1, axes.end() - 1, axes.end());
  return axes;
}

void add_fused_rules(RuleSet& rules) {
  Rule& rule = rules.add(kFused, [] { return Tensors(); });
  rule.arity.reset();
  rule.invoke = [](const Rule& self, const RuleArguments& args) -> std::optional<Tensors> {
    return Tensors{unfuse(FusedCall::from(self.op, args.all()))};
  };
  rules.add(kSigmoidOrNan, sigmoid);
  rules.add(kFakeQuantizeDynamically, fake_quantize_dynamically);
}

}  // namespace pt2c
