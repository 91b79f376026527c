#include "onnx/op.h"

namespace pt2c::onnx {
namespace {

Tensor gelu(Tensor x, std::string_view approximate) {
  return Op("Gelu", {x}).with("approximate", approximate).like(x);
}

}  // namespace

void add_activation_rules(RuleSet& rules) {
  rules.add("aten::relu", [](Tensor x) { return Op("Relu", {x}).like(x); });
  rules.add("aten::gelu", gelu).since(20).only(kFloatsUpTo32);
}

}  // namespace pt2c::onnx
