#include "passes/narrowing.h"

#include "ops/core/promotion.h"
#include "passes/target.h"
#include "schema/operator.h"

namespace pt2c {
namespace {

/// PyTorch's float64 Bessel J and Y and its Airy function are off in the seventh digit for some
/// arguments, so no accurate result can agree with them further than float32 does.
Tensor narrowed(Tensor x) {
  const Tensor y = call(current_operator().name, {cast(x, DType::Float32)});
  warn_about(y, kNarrowedFloat64,
             "float64 is computed in float32, because PyTorch's own result has no more digits",
             "expect about 7 correct digits instead of 16");
  return cast(y, DType::Float64);
}

}  // namespace

void add_narrowing_rules(RuleSet& rules) {
  for (const std::string_view op :
       {"aten::special_bessel_j0", "aten::special_bessel_j1", "aten::special_bessel_y0",
        "aten::special_bessel_y1", "aten::special_airy_ai"}) {
    rules.add(op, narrowed).only({DType::Float64});
  }
}

}  // namespace pt2c
