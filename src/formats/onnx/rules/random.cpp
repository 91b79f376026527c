#include "formats/onnx/op.h"

namespace pt2c::onnx {
namespace {

/// `like_type` is the operator that takes its shape from a tensor instead of an attribute.
Tensor draw(std::string_view type, std::string_view like_type, const Shape& shape, DType dtype) {
  if (!shape.empty() && static_sizes(shape))
    return Op(type, {}).with("dtype", dtype).with("shape", shape).result();
  return Op(like_type, {full(shape, 0, dtype)}).with("dtype", dtype).result();
}

}  // namespace

void add_random_rules(RuleSet& rules) {
  rules.add("aten::rand", [](const Shape& shape, DType dtype) {
    return draw("RandomUniform", "RandomUniformLike", shape, dtype);
  });
  rules.add("aten::randn", [](const Shape& shape, DType dtype) {
    return draw("RandomNormal", "RandomNormalLike", shape, dtype);
  });
}

}  // namespace pt2c::onnx
