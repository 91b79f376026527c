#include "devices/xnnpack/least_scale.h"

#include "ops/core/check.h"
#include "ops/fused.h"
#include "ops/ops.h"
#include "passes/rewrite.h"

namespace pt2c::xnnpack {
namespace {

bool has_least_scale(const Node& node) {
  if (node.op->name != kFused) return false;
  const FusedCall call = FusedCall::from(kFused, node.args);
  const std::optional<Args> dynamic = inlined_call(kFakeQuantizeDynamically, call.input());
  return call.op == "aten::linear" && dynamic &&
         calls::DynamicRange{*dynamic}.least_scale > kNegligibleScale;
}

Tensor with_extra_row(FusedCall call, const Type& result) {
  const Args dynamic = inlined_call(kFakeQuantizeDynamically, call.input()).value_or(Args());
  const calls::DynamicRange range{dynamic};
  const Tensor x = tensor_of(range.input);
  const Dim count = product(sizes_between(x, 0, x.rank() - 1));
  Tensor all = reshape(x, {1, x.numel()});
  if (may_be_zero(count)) all = cat({all, full({1, 1}, 0, x.dtype())}, 1);
  const double steps = range.high.real() - range.low.real();
  const Tensor lowest = maximum(amax(all, {1}, true), 0) - steps * range.least_scale;
  const Tensor longer = cat({reshape(x, {count, x.size(-1)}), expand(lowest, {1, x.size(-1)})}, 0);
  call.input() = inlined(kFakeQuantizeDynamically, {longer, range.low, range.high, 0.0});
  const Tensor rows = call.emit({result.dtype, {count + 1, result.shape.back()}});
  return reshape(narrow(rows, 0, 0, count), result.shape);
}

}  // namespace

Lowered keep_least_scales(const Program& program, const Target& canonical) {
  bool is_needed = false;
  program.graph.for_each_node([&](const Node& node) { is_needed |= has_least_scale(node); });
  if (!is_needed) return {program, {}};
  const auto replace = [&](const Node& node, const Args& args) -> std::optional<Tensors> {
    if (!has_least_scale(node)) return std::nullopt;
    return Tensors{
        with_extra_row(FusedCall::from(kFused, args), program.graph.type_of(node.results[0]))};
  };
  return rewrite(program, canonical, {.node = replace});
}

}  // namespace pt2c::xnnpack
