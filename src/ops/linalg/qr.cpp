// Householder reflections, with LAPACK's layout and signs: reflection k is `I - tau[k] v v^T`, and
// its `v` lies below the diagonal in column k.

#include "ops/linalg/matrix.h"
#include "ops/ops.h"
#include "ops/reduce/steps.h"

namespace pt2c {
namespace {

using namespace linalg;

Tensor reflect(Tensor x, Tensor stored, Tensor tau, Dim k) {
  const Tensor down = row_numbers(stored);
  const Tensor v = where(down > k, stored, cast(down == k, stored.dtype()));
  return x - v * tau * matmul(transposed(v), x);
}

/// The product of the reflections, or its transpose, times `x`.
Tensor apply_reflections(Tensor packed, Tensor tau, Tensor x, bool left = true,
                         bool transposes = false) {
  if (!left) return transposed(apply_reflections(packed, tau, transposed(x), true, !transposes));
  const Dim count = tau.size(-1);
  return iterate(count, {x}, [&](Dim step, const Tensors& state) {
    const Dim k = transposes ? step : count - 1 - step;
    return Tensors{reflect(state[0], column(packed, k), column(unsqueeze(tau, -2), k), k)};
  })[0];
}

Tensors geqrf(Tensor a) {
  const Dim steps = min(a.size(-2), a.size(-1));
  const Tensor down = row_numbers(a);
  const Tensor across = column_numbers(a);
  return iterate(steps, {a, full(batched(a, {steps}), 0, a.dtype())},
                 [&](Dim k, const Tensors& state) {
                   const Tensor x = state[0];
                   const Tensor head = entry(x, k, k);
                   const Tensor tail = where(down > k, column(x, k), 0);
                   const Tensor is_done = all(tail == 0, {-2}, true);
                   // Squares of small or large elements must not leave the dtype's range.
                   const Tensor scale = maximum(amax(abs(tail), {-2}, true), abs(head));
                   const Tensor scaled = where(down == k, head, tail) / scale;
                   const Tensor length = sqrt(sum(scaled * scaled, {-2}, true)) * scale;
                   const Tensor target = where(is_done, head, where(head < 0, length, -length));
                   const Tensor tau = where(is_done, 0, (target - head) / target);
                   const Tensor stored = where(is_done, tail, tail / (head - target));
                   const Tensor finished = where(down == k, target, stored);
                   return Tensors{where(across > k, reflect(x, stored, tau, k),
                                        where((across == k) & (down >= k), finished, x)),
                                  where(iota(steps) == k, squeeze(tau, -1), state[1])};
                 });
}

Tensors qr(Tensor a, std::string_view mode) {
  const Tensors parts = geqrf(a);
  const Dim width = mode == "complete" ? a.size(-2) : parts[1].size(-1);
  const Tensor q = mode == "r" ? full({0}, 0, a.dtype())
                               : apply_reflections(parts[0], parts[1], identity(a, width));
  return {q, upper_triangle(narrow(parts[0], -2, 0, width))};
}

}  // namespace

void add_qr_rules(RuleSet& rules) {
  rules.add("aten::linalg_householder_product", [](Tensor packed, Tensor tau) {
    return apply_reflections(packed, tau, identity(packed, packed.size(-1)));
  });
  rules.alias("aten::orgqr", "aten::linalg_householder_product");
  rules.add("aten::ormqr", apply_reflections);
  rules.add("aten::geqrf", geqrf);
  rules.add("aten::linalg_qr", qr);
}

}  // namespace pt2c
