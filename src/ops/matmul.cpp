#include "ops/ops.h"

namespace pt2c {
namespace {

Tensor linear(Tensor x, Tensor weight, MaybeTensor bias) {
  const Tensor y = matmul(x, transpose(weight, 0, -1));
  return bias ? y + *bias : y;
}

}  // namespace

void add_matmul_rules(RuleSet& rules) { rules.add("aten::linear", linear).also_complex(); }

}  // namespace pt2c
