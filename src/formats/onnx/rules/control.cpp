#include "ops/core/control.h"

#include "formats/onnx/op.h"

namespace pt2c::onnx {
namespace {

Tensors if_else(Tensor condition, const Arg& then, const Arg& otherwise) {
  return Op("If", {condition}).with("then_branch", then).with("else_branch", otherwise).results();
}

Tensors loop(MaybeTensor count, Tensor condition, const Tensors& carried, const Arg& body) {
  return Op("Loop", {count, condition, carried}).with("body", body).results();
}

}  // namespace

void add_control_rules(RuleSet& rules) {
  rules.add(kIf, if_else);
  rules.add(kLoop, loop);
}

}  // namespace pt2c::onnx
