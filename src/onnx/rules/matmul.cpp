#include "onnx/op.h"

namespace pt2c::onnx {
namespace {

/// Gemm takes the weight as it is stored.
MaybeTensor linear(Tensor x, Tensor weight, MaybeTensor bias) {
  if (x.rank() != 2 || weight.rank() != 2 || x.size(1).is(0)) return {};
  return Op("Gemm", {x, weight, bias}).with("transB", 1).shaped({x.size(0), weight.size(0)});
}

}  // namespace

void add_matmul_rules(RuleSet& rules) {
  rules.add("aten::matmul", [](Tensor a, Tensor b) { return Op("MatMul", {a, b}).result(); });
  rules.add("aten::linear", linear).only(kFloats, "input weight bias");
}

}  // namespace pt2c::onnx
