#include "onnx/op.h"

namespace pt2c::onnx {
namespace {

Tensor reduce(std::string_view type, Tensor x, const Ints& axes, bool keep_axes) {
  const bool axes_are_input = type == "ReduceSum" || target_opset() >= 18;
  Op op = axes_are_input ? Op(type, {x, constant(axes)}) : Op(type, {x}).with("axes", axes);
  return op.with("keepdims", keep_axes).result();
}

Rule& add_reduction(RuleSet& rules, std::string_view op, std::string_view type) {
  return rules.add(
      op, [type](Tensor x, const Ints& axes, bool keep) { return reduce(type, x, axes, keep); });
}

Tensor running_sum(Tensor x, int64_t axis) { return Op("CumSum", {x, Tensor(axis)}).result(); }

}  // namespace

void add_reduce_rules(RuleSet& rules) {
  add_reduction(rules, "aten::sum.dim_IntList", "ReduceSum");
  add_reduction(rules, "aten::mean.dim", "ReduceMean");
  add_reduction(rules, "aten::amax", "ReduceMax");
  add_reduction(rules, "aten::amin", "ReduceMin");
  rules.add("aten::cumsum", running_sum);
}

}  // namespace pt2c::onnx
