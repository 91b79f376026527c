#include "lowering/narrowing.h"

#include <fmt/core.h>

#include "lowering/dispatcher.h"
#include "ops/core/promotion.h"
#include "schema/operator.h"

namespace pt2c {
namespace {

Refusal no_float64(std::string_view why) {
  return {fmt::format("it cannot be computed in float64, because {}", why), kNoFloat64};
}

/// PyTorch's float64 Bessel J and Y and its Airy function are off in the seventh digit for some
/// arguments, so no accurate result can agree with them further than float32 does.
Tensor narrowed(Tensor x) {
  constexpr std::string_view kWhy = "PyTorch's own result has no more digits than float32";
  if (x.numel().is(0)) return x;
  Dispatcher& dispatcher = Dispatcher::current();
  // A refusal that is thrown would only pass the call on to its decomposition.
  if (!dispatcher.target().choices.narrows_float64)
    return dispatcher.poison(no_float64(kWhy), {x}, {x.type()}, false)[0];
  const Tensor y = call(current_operator().name, {cast(x, DType::Float32)});
  warn_of_narrowing(y, kWhy);
  return cast(y, DType::Float64);
}

}  // namespace

void require_narrowing(std::string_view why) {
  if (!Dispatcher::current().target().choices.narrows_float64) throw no_float64(why);
}

void warn_of_narrowing(Tensor result, std::string_view why) {
  warn_about(result, kNarrowedFloat64,
             fmt::format("float64 is computed in float32, because {}", why),
             "expect about 7 correct digits instead of 16");
}

void add_narrowing_rules(RuleSet& rules) {
  for (const std::string_view op :
       {"aten::special_bessel_j0", "aten::special_bessel_j1", "aten::special_bessel_y0",
        "aten::special_bessel_y1", "aten::special_airy_ai"}) {
    rules.add(op, narrowed).only({DType::Float64});
  }
}

}  // namespace pt2c
