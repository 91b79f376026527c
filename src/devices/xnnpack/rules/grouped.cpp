// Linear layers whose weights are codes with a scale for each row, or for each group of one.

#include <algorithm>

#include "devices/xnnpack/op.h"
#include "devices/xnnpack/rules/layers.h"

namespace pt2c::xnnpack {
namespace {

/// pt2c's own scales are right as they are, and are computed only when they are written.
Tensor usable_scales(Tensor scales, DType dtype) {
  const Constant& stored = constant_of(scales);
  const auto is_usable = [](Element each) { return each.real > 0x1p-120 && each.real < 0x1p120; };
  require(stored.storage->is_derived() || std::ranges::all_of(stored.elements(), is_usable),
          "a scale is out of range");
  return constant_like(scales, stored.cast_to(dtype));
}

Tensor filter_of(const GroupedWeight& weight) {
  require(!weight.zeros, "its weights have zero points");
  if (weight.bits == 8) {
    require(weight.groups() == 1, "its int8 weights have several scales in a row");
    return as_quantized(constant_like(weight.codes, constant_of(weight.codes).with_sign_flipped()),
                        {.kind = Quantization::Kind::PerChannel,
                         .scales = usable_scales(weight.scales, DType::Float32).id()});
  }
  require(weight.group % 32 == 0, "its groups are no multiple of 32");
  return as_quantized(weight.codes, {.kind = Quantization::Kind::PerGroup,
                                     .scales = usable_scales(weight.scales, DType::BFloat16).id(),
                                     .axis = weight.group});
}

Tensor grouped(Tensor x, const Arg& packed, MaybeTensor bias, int64_t rounding) {
  require_trust("FullyConnected");
  const GroupedWeight weight = GroupedWeight::from(packed);
  x = weight.padded(x);
  const Shape shape = result_types()[0].shape;
  if (static_cast<Rounding>(rounding) == Rounding::None) {
    require(weight.bits == 8,
            "XNNPACK's 4-bit layer rounds its input to 8 bits, which only --quantize allows");
    return weight_only_linear(x, filter_of(weight), bias, shape);
  }
  x = Op("Convert", {x})
          .quantized({.kind = Quantization::Kind::Dynamic, .axis = 1})
          .shaped(x.shape());
  return Op("FullyConnected", {x, filter_of(weight), bias}).shaped(shape);
}

}  // namespace

void add_grouped_rules(RuleSet& rules) { rules.add(kGroupedLinear, grouped); }

}  // namespace pt2c::xnnpack
