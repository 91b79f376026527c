// ONNX Runtime's Sigmoid has a small absolute error, which is all there is to its lower tail.

#include "backends/onnx/rules/sigmoid.h"

namespace pt2c::onnx {
namespace {

Tensor sigmoid_with_tail(Tensor x) { return reciprocal(exp(-x) + 1); }

Tensor logistic(Tensor x) {
  return x.dtype() == DType::Float64 ? sigmoid_with_tail(x) : Op("Sigmoid", {x}).result();
}

Tensor with_exact_tail(Tensor x, int steps_left) {
  if (const Args* logit = made_by("aten::sigmoid", x))
    return sigmoid_with_tail(Tensor((*logit)[0].value()));
  if (steps_left == 0) return x;
  for (const std::string_view op :
       {"aten::view", "aten::permute", "aten::expand", "aten::slice.Tensor", "aten::select.int",
        "aten::index_select", "aten::index.Tensor", "aten::gather", "aten::sum.dim_IntList",
        "aten::mean.dim", "aten::add.Tensor"}) {
    const Args* found = made_by(op, x);
    if (found == nullptr) continue;
    Args args = *found;
    const Tensor source(args[0].value());
    const Tensor exact = with_exact_tail(source, steps_left - 1);
    if (exact.is(source)) break;
    args[0] = exact;
    return primitive(op, std::move(args), x.type());
  }
  return x;
}

}  // namespace

Tensor with_exact_tail(Tensor x) {
  constexpr int kMostSteps = 8;
  return x.dtype() == DType::Float32 ? with_exact_tail(x, kMostSteps) : x;
}

void add_sigmoid_rules(RuleSet& rules) { rules.add("aten::sigmoid", logistic); }

}  // namespace pt2c::onnx
