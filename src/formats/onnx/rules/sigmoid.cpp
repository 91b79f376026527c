// ONNX Runtime's Sigmoid, Tanh and Erf have a small absolute error. That is all there is to the
// lower tail of a sigmoid, and it takes the other two beyond 1.

#include "formats/onnx/op.h"
#include "ir/facts.h"

namespace pt2c::onnx {
namespace {

bool shows_tail() { return current_demand().needs_tail || current_demand().reaches_jump; }

Tensor logistic(Tensor x) {
  const bool is_spelled_out =
      x.dtype() == DType::Float64 || (x.dtype() == DType::Float32 && shows_tail());
  return is_spelled_out ? reciprocal(exp(-x) + 1) : Op("Sigmoid", {x}).result();
}

Tensor saturating(std::string_view type, Tensor x) {
  const Tensor y = Op(type, {x}).result();
  return shows_tail() ? call("aten::clamp", {y, -1, 1}) : y;
}

}  // namespace

void add_sigmoid_rules(RuleSet& rules) {
  rules.add("aten::sigmoid", logistic);
  rules.add("aten::tanh", [](Tensor x) { return saturating("Tanh", x); });
  rules.add("aten::erf", [](Tensor x) { return saturating("Erf", x); }).only(kFloatsUpTo32);
}

}  // namespace pt2c::onnx
