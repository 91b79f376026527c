// Canonical forms of a quantize with the dequantize after it.

#include "ops/fused.h"
#include "ops/quantized/affine.h"
#include "passes/fusions/fusions.h"

namespace pt2c {
namespace {

/// The same values, as int8 codes that are 128 lower.
Quantizer as_signed(const Quantizer& codes) {
  return {codes.scale, codes.zero - 128, codes.low - 128, codes.high - 128, DType::Int8};
}

}  // namespace

void add_quantizers_fusions(Fusions& fusions) {
  const Pattern x = Pattern::any();
  const Pattern quantize = Pattern::call(kQuantize, {x}).shared();
  fusions.add(Pattern::call(kDequantize, {quantize}), [=](const Found& found) -> MaybeTensor {
    const Quantizer to = Quantizer::from(found.call(quantize).args);
    const Quantizer from = Quantizer::from(found.root().args);
    if (to.dtype != DType::UInt8 || to.low < 0 || to.high > UINT8_MAX || to.zero != from.zero ||
        found.type().dtype != DType::Float32) {
      return std::nullopt;
    }
    return call(kDequantize, as_signed(from).on(call(kQuantize, as_signed(to).on(found[x]))));
  });

  const Pattern low = Pattern::any();
  const Pattern high = Pattern::any();
  const Pattern scale = Pattern::call(kChooseQuantizer, {x, low, high}).shared();
  const Pattern zero = Pattern::call(kChooseQuantizer, {x, low, high}).shared();
  const Pattern codes = Pattern::call(kQuantizeBy, {x, scale, zero, low, high}).shared();
  fusions.add(Pattern::call(kDequantizeBy, {codes, scale, zero}), [=](const Found& found) {
    const Args& chosen = found.call(scale).args;
    require(chosen == found.call(zero).args && is_floating(found[scale].dtype()) &&
                is_integer(found[zero].dtype()) && chosen.back() == Arg(DType::Int8) &&
                found[codes].dtype() == DType::Int8 && found[x].type() == found.type() &&
                found.type().dtype == DType::Float32,
            "it is no round trip through int8");
    const calls::DynamicRange range{chosen};
    return primitive(kFakeQuantizeDynamically, {found[x], range.low, range.high, range.least_scale},
                     found.type());
  });
}

}  // namespace pt2c
