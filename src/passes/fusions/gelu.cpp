// GELU, where a model spells out its formula.

#include "passes/fusions/fusions.h"

namespace pt2c {

void add_gelu_fusions(Fusions& fusions) {
  const Pattern x = Pattern::any();
  const auto add = [&](const Pattern& step, std::string_view approximation) {
    const auto gelu = [=](const Found& found) {
      return call("aten::gelu", {found[x], approximation});
    };
    fusions.add((x * (step + 1) * 0.5).among_others(), gelu);
  };
  constexpr double kSlope = M_2_SQRTPI * M_SQRT1_2;
  constexpr double kCubic = 0.044715;
  add(erf(Pattern::either({x / M_SQRT2, x * M_SQRT1_2})), "none");
  add(tanh((x + Pattern::either({pow(x, 3) * kCubic, x * x * x * kCubic})) * kSlope), "tanh");
  add(tanh(x * kSlope * (x * kCubic * x + 1)), "tanh");
}

}  // namespace pt2c
