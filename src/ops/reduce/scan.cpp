// Running products and extremes. The running sum is a primitive.

#include "ops/ops.h"
#include "ops/reduce/axes.h"
#include "ops/reduce/steps.h"

namespace pt2c {
namespace {

/// A zero absorbs whatever finite factors follow it, even if their own product overflows.
Tensor running_float_product(Tensor x, int64_t axis) {
  const Tensor nonfinite = cast(!(abs(x) < INFINITY), DType::UInt8);
  return prefix_scan({x, nonfinite}, axis, [](const Tensors& earlier, const Tensors& later) {
    const Tensor absorbs = (earlier[0] == 0) & (later[1] == 0);
    return Tensors{where(absorbs, earlier[0], earlier[0] * later[0]),
                   maximum(earlier[1], later[1])};
  })[0];
}

Tensor cumprod(Tensor x, int64_t axis, MaybeDType dtype) {
  x = for_summing(x, dtype);
  // PyTorch accumulates in float64 too.
  if (is_floating(x.dtype()))
    return cast(running_float_product(cast(x, DType::Float64), axis), x.dtype());
  return prefix_scan({x}, axis, [](const Tensors& earlier, const Tensors& later) {
    return Tensors{earlier[0] * later[0]};
  })[0];
}

/// NaN beats everything, and the last of equal elements wins.
Tensors running_extreme(Tensor x, int64_t axis, bool largest) {
  if (x.rank() == 0) return {x, full({}, 0, DType::Int64)};
  const Tensor keys = is_bool(x.dtype()) ? cast(x, DType::UInt8) : x;
  const Tensor position = expand(along(iota(x.size(axis)), axis, x.rank()), x.shape());
  const Tensors best =
      prefix_scan({keys, position}, axis, [&](const Tensors& earlier, const Tensors& later) {
        Tensor wins = largest ? later[0] >= earlier[0] : later[0] <= earlier[0];
        if (is_floating(x.dtype())) wins = wins | isnan(later[0]);
        return Tensors{where(wins, later[0], earlier[0]), where(wins, later[1], earlier[1])};
      });
  return {cast(best[0], x.dtype()), best[1]};
}

Tensor logcumsumexp(Tensor x, int64_t axis) {
  return prefix_scan({x}, axis, [](const Tensors& earlier, const Tensors& later) {
    return Tensors{call("aten::logaddexp", {earlier[0], later[0]})};
  })[0];
}

}  // namespace

void add_scan_rules(RuleSet& rules) {
  rules.add("aten::cumprod", cumprod).also_complex();
  rules.add("aten::cummax", [](Tensor x, int64_t axis) { return running_extreme(x, axis, true); });
  rules.add("aten::cummin", [](Tensor x, int64_t axis) { return running_extreme(x, axis, false); });
  rules.add("aten::logcumsumexp", logcumsumexp, Promote::Halves);
  rules.alias("aten::_logcumsumexp", "aten::logcumsumexp");
}

}  // namespace pt2c
