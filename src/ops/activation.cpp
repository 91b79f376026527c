#include "ops/ops.h"

namespace pt2c {
namespace {

Tensor relu(Tensor x) { return maximum(x, 0); }

Tensor silu(Tensor x) { return x * sigmoid(x); }

Tensor gelu(Tensor x, std::string_view approximate) {
  if (approximate != "tanh") return x * 0.5 * (erf(x * M_SQRT1_2) + 1);
  return x * 0.5 * (tanh((x + x * x * x * 0.044715) * (M_2_SQRTPI * M_SQRT1_2)) + 1);
}

}  // namespace

void add_activation_rules(RuleSet& rules) {
  rules.add("aten::relu", relu);
  rules.add("aten::silu", silu);
  rules.add("aten::gelu", gelu, Promote::OpMath);
}

}  // namespace pt2c
