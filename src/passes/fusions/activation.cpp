// A clamp between constants, done by the kernel before it.

#include "passes/fusions/activation.h"

#include "ops/fused.h"
#include "passes/fusions/fusions.h"

namespace pt2c {

std::pair<double, double> bounds_of(const Dispatcher::Call& clamp) {
  if (clamp.op->name == "aten::relu") return {0, INFINITY};
  const auto bound = [](const Arg& arg, double absent) {
    return arg.is_none() ? absent : fixed_value(tensor_of(arg), "a bound");
  };
  const calls::Clamp bounds{clamp.args};
  return {bound(bounds.low, -INFINITY), bound(bounds.high, INFINITY)};
}

void add_activation_fusions(Fusions& fusions) {
  const Pattern kernel = Pattern::call(kFusable);
  fusions.add(Pattern::call(kClamps, {kernel}), [=](const Found& found) -> MaybeTensor {
    FusedCall fused = FusedCall::from(found.call(kernel).op->name, found.call(kernel).args);
    if (!is_floating(found[kernel].dtype()) || fused.is_clamped()) return std::nullopt;
    std::tie(fused.low, fused.high) = bounds_of(found.root());
    if (!(fused.low < fused.high)) return std::nullopt;
    found.blame(kernel);
    return fused.emit(found.type());
  });
}

}  // namespace pt2c
