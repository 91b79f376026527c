// PyTorch's own products with packed weights.

#include "ir/builder.h"
#include "ir/compress.h"
#include "ops/nn/linear.h"
#include "ops/ops.h"
#include "ops/quantized/grouped.h"

namespace pt2c {
namespace {

/// PyTorch packs for the vector instructions of the machine at hand, and the archive does not say
/// which those were.
Constant unblocked(const Constant& blocked) {
  const std::string_view vectors = Builder::current().int4_packing();
  require(!vectors.empty(),
          "PyTorch has packed its weight for the processor that it ran on; name that one with "
          "--int4-packing, as torch.backends.cpu.get_cpu_capability() gives it there");
  if (vectors == "avx512") return nibbles_from_blocks(blocked, 64, 32);
  return nibbles_from_blocks(blocked, 32, vectors == "avx2" ? 16 : 1);
}

/// A code stands for `(code - 8) * scale + offset`. The offsets meet the sums of the groups of `x`.
Tensor int4_product(Tensor x, Tensor packed, int64_t group, Tensor parameters) {
  require(packed.rank() == 2 && packed.dtype() == DType::UInt8 && group > 0 && group % 2 == 0 &&
              !packed.numel().is(0) && (packed.size(0) % 2).is(0) &&
              (packed.size(1) * 2 % group).is(0) &&
              same(parameters.shape(), {packed.size(1) * 2 / group, packed.size(0), 2}),
          "its weight does not fit its scales");
  const auto parameter = [&](int64_t which) {
    std::optional<Constant> view = constant_of(parameters).sliced(2, which, 1, 1);
    if (view) view = view->permuted({1, 0, 2});
    if (view) view = view->reshaped({view->sizes[0], view->sizes[1]});
    return constant_like(parameters, view);
  };
  const GroupedWeight weight{constant_like(packed, unblocked(constant_of(packed))),
                             parameter(0),
                             {},
                             4,
                             group,
                             2 * constant_of(packed).sizes[1]};
  const Tensor sums =
      sum(reshape(cast(x, DType::Float32), {x.size(0), weight.groups(), group}), {2});
  const Tensor offsets = linear_layer(sums, cast(parameter(1), DType::Float32));
  return cast(grouped_linear(x, weight, {}, Rounding::None) + offsets, x.dtype());
}

Tensor int8_product(Tensor x, Tensor codes, Tensor scales) {
  require(
      codes.rank() == 2 && codes.dtype() == DType::Int8 && same(scales.shape(), {codes.size(0)}),
      "its weight does not fit its scales");
  if (!is_constant(codes) || !is_constant(scales) || codes.numel().is(0))
    return linear_layer(x, cast(codes, x.dtype())) * scales;
  const Ints sizes = constant_of(codes).sizes;
  const GroupedWeight weight{constant_like(codes, constant_of(codes).with_sign_flipped()),
                             constant_like(scales, constant_of(scales).reshaped({sizes[0], 1})),
                             {},
                             8,
                             sizes[1],
                             sizes[1]};
  return cast(grouped_linear(x, weight, {}, Rounding::None), x.dtype());
}

}  // namespace

void add_quantized_packed_rules(RuleSet& rules) {
  rules.add("aten::_weight_int4pack_mm_for_cpu", int4_product).only(kFloatsUpTo32);
  rules.add("aten::_weight_int8pack_mm", int8_product).only(kFloatsUpTo32);
}

}  // namespace pt2c
