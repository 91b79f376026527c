// Products of vectors and matrices.

#include <algorithm>

#include "ops/ops.h"

namespace pt2c {
namespace {

Tensor linear(Tensor x, Tensor weight, MaybeTensor bias) {
  const Tensor y = matmul(x, transpose(weight, 0, -1));
  require(!bias || result_type({y, *bias}) == y.dtype(),
          "with a bias of a wider dtype, that of PyTorch's result depends on the input's strides");
  return bias ? y + *bias : y;
}

/// `beta * self + alpha * product`. As in BLAS, a `beta` of 0 hides even a NaN in `self`.
Tensor accumulate(Tensor self, Tensor product, Scalar beta, Scalar alpha) {
  const auto scaled = [](Tensor x, Scalar factor) {
    return x * (is_integer_or_bool(x.dtype()) ? cast(factor, x.dtype()) : factor);
  };
  const Tensor y = scaled(product, alpha);
  return is_exactly(beta, 0) ? y : y + scaled(self, beta);
}

Tensor addmm(Tensor self, Tensor a, Tensor b, Scalar beta, Scalar alpha) {
  return accumulate(self, matmul(a, b), beta, alpha);
}

Tensor addmm_as(Tensor self, Tensor a, Tensor b, DType dtype, Scalar beta, Scalar alpha) {
  return addmm(cast(self, dtype), cast(a, dtype), cast(b, dtype), beta, alpha);
}

Tensor addmm_activation(Tensor self, Tensor a, Tensor b, Scalar beta, Scalar alpha, bool gelu) {
  return call(gelu ? "aten::gelu" : "aten::relu", {call("aten::addmm", {self, a, b, beta, alpha})});
}

Tensor addbmm(Tensor self, Tensor a, Tensor b, Scalar beta, Scalar alpha) {
  return addmm(self, flatten(transpose(a, 0, 1), 1, 2), flatten(b, 0, 1), beta, alpha);
}

Tensor outer(Tensor a, Tensor b) { return unsqueeze(a, 1) * b; }

Tensor addr(Tensor self, Tensor a, Tensor b, Scalar beta, Scalar alpha) {
  const DType dtype = result_type({self, a, b});
  return accumulate(cast(self, dtype), outer(cast(a, dtype), cast(b, dtype)), beta, alpha);
}

Tensor conjugate(Tensor x) { return is_complex(x.dtype()) ? call("aten::conj", {x}) : x; }

Tensor vecdot(Tensor a, Tensor b, int64_t axis) { return sum(conjugate(a) * b, {axis}); }

Tensor kron(Tensor a, Tensor b) {
  Shape left;
  Shape right;
  Shape merged;
  for (int64_t axis = -std::max(a.rank(), b.rank()); axis < 0; ++axis) {
    const Dim blocks = axis < -a.rank() ? 1 : a.size(axis);
    const Dim block = axis < -b.rank() ? 1 : b.size(axis);
    left.insert(left.end(), {blocks, 1});
    right.insert(right.end(), {1, block});
    merged.push_back(blocks * block);
  }
  return reshape(reshape(a, left) * reshape(b, right), merged);
}

Tensor cross(Tensor a, Tensor b, std::optional<int64_t> given) {
  int64_t axis = given.value_or(0);
  while (!given && fixed(a.size(axis), "each size up to the first that is 3") != 3) ++axis;
  const auto next = [&](Tensor x) { return index_select(x, axis, constant({1, 2, 0})); };
  return next(a * next(b) - next(a) * b);
}

/// Multiplies first the neighbours that share the longest axis, which shrinks the rest the most.
Tensor multi_dot(Tensors factors) {
  require(!factors.empty(), "there is nothing to multiply");
  while (factors.size() > 1) {
    auto best = factors.begin() + 1;
    for (auto each = best; each != factors.end(); ++each) {
      if (surely(each->size(0) > best->size(0))) best = each;
    }
    best[-1] = matmul(best[-1], *best);
    factors.erase(best);
  }
  return factors[0];
}

}  // namespace

void add_matmul_rules(RuleSet& rules) {
  rules.add("aten::linear", linear).also_complex();
  for (const std::string_view op :
       {"aten::mm", "aten::bmm", "aten::mv", "aten::dot", "aten::linalg_matmul"})
    rules.add(op, matmul).also_complex();
  for (const std::string_view op : {"aten::mm.dtype", "aten::bmm.dtype"}) {
    rules.add(
        op, [](Tensor a, Tensor b, DType dtype) { return matmul(cast(a, dtype), cast(b, dtype)); });
  }
  rules.add("aten::_int_mm", [](Tensor a, Tensor b) {
    return matmul(cast(a, DType::Int32), cast(b, DType::Int32));
  });
  for (const std::string_view op : {"aten::addmm", "aten::addmv", "aten::baddbmm"})
    rules.add(op, addmm).also_complex();
  for (const std::string_view op : {"aten::addmm.dtype", "aten::baddbmm.dtype"})
    rules.add(op, addmm_as);
  rules.add("aten::_addmm_activation", addmm_activation);
  rules.add("aten::addbmm", addbmm).also_complex();
  rules.add("aten::addr", addr).also_complex();
  for (const std::string_view op : {"aten::outer", "aten::ger"})
    rules.add(op, outer).also_complex();
  rules.add("aten::vdot", [](Tensor a, Tensor b) { return matmul(conjugate(a), b); })
      .also_complex();
  rules.add("aten::linalg_vecdot", vecdot).also_complex();
  rules.add("aten::kron", kron).also_complex();
  for (const std::string_view op : {"aten::cross", "aten::linalg_cross"})
    rules.add(op, cross).also_complex();
  for (const std::string_view op : {"aten::linalg_multi_dot", "aten::chain_matmul"})
    rules.add(op, multi_dot).also_complex();
}

}  // namespace pt2c
