#include <algorithm>

#include "ops/ops.h"

namespace pt2c {
namespace {

/// `weight` is [outputs, features of `a`, features of `b`].
Tensor bilinear(Tensor a, Tensor b, Tensor weight, MaybeTensor bias) {
  Shape matrices = resized(a, -1, weight.size(0));
  matrices.push_back(weight.size(2));
  const Tensor with_a = reshape(matmul(a, flatten(transpose(weight, 0, 1), 1, 2)), matrices);
  const Tensor y = squeeze(matmul(with_a, unsqueeze(b, -1)), -1);
  return bias ? y + *bias : y;
}

Tensor with_unit_axes(Tensor x, Ints axes) {
  const int64_t rank = x.rank() + std::ssize(axes);
  for (int64_t& axis : axes) axis = wrap_axis(axis, rank);
  std::sort(axes.begin(), axes.end());
  for (const int64_t axis : axes) x = unsqueeze(x, axis);
  return x;
}

/// What `bilinear` becomes in a decomposed program.
Tensor trilinear(Tensor a, Tensor b, Tensor c, const Ints& new_in_a, const Ints& new_in_b,
                 const Ints& new_in_c, const Ints& summed, int64_t /*unroll_dim*/) {
  return sum(
      with_unit_axes(a, new_in_a) * with_unit_axes(b, new_in_b) * with_unit_axes(c, new_in_c),
      summed);
}

}  // namespace

void add_bilinear_rules(RuleSet& rules) {
  rules.add("aten::bilinear", bilinear, Promote::Halves).also_complex();
  rules.add("aten::_trilinear", trilinear, Promote::Halves).also_complex();
}

}  // namespace pt2c
