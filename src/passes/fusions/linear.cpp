// A product with a matrix of weights, however it is spelled, is `aten::linear`.

#include "ops/quantized/affine.h"
#include "passes/fusions/fusions.h"

namespace pt2c {
namespace {

MaybeTensor linear(Tensor x, Tensor weight) {
  if (weight.rank() != 2 || !is_floating(x.dtype()) || is_constant(x)) return std::nullopt;
  return call("aten::linear", {x, weight});
}

Tensor transposed_view(Tensor weight) {
  Builder& builder = Builder::current();
  require(weight.rank() == 2, "it is no matrix");
  const std::optional<Constant> view = builder.graph().constant_of(weight.id())->permuted({1, 0});
  if (!view) refuse("it cannot be transposed");
  return builder.constant(*view, builder.graph()[weight.id()].name);
}

}  // namespace

void add_linear_fusions(Fusions& fusions) {
  const Pattern x = Pattern::any();
  const Pattern stored = Pattern::constant();
  const Pattern dequantized = Pattern::call(kDequantizers, {stored}).shared();
  for (const Pattern& weight : {stored, dequantized}) {
    const Pattern transposed = Pattern::call("aten::permute", {weight}).shared();
    fusions.add(Pattern::call("aten::matmul", {x, transposed}),
                [=](const Found& found) { return linear(found[x], found[weight]); });
  }
  fusions.add(Pattern::call("aten::matmul", {x, stored}),
              [=](const Found& found) { return linear(found[x], transposed_view(found[stored])); });

  const Pattern weight = Pattern::any();
  const Pattern product = Pattern::call("aten::linear", {x, weight});
  for (const Pattern& bias : {stored, dequantized}) {
    fusions.add(product + bias, [=](const Found& found) -> MaybeTensor {
      const bool fits = calls::Layer(found.call(product).args).bias.is_none() &&
                        found[weight].rank() == 2 &&
                        same(found[bias].shape(), {found[weight].size(0)});
      return fits ? call("aten::linear", {found[x], found[weight], found[bias]}) : MaybeTensor();
    });
  }
}

}  // namespace pt2c
