// Layers whose weights torchao has quantised keep their codes.

#include "ops/quantized/grouped.h"

#include <algorithm>

#include "ir/compress.h"
#include "ops/quantized/torchao.h"
#include "passes/fusions/fusions.h"

namespace pt2c {
namespace {

bool is_all_zero(const Constant& constant) {
  bool is_zero = true;
  constant.stream([&](Bytes chunk) {
    is_zero = is_zero && std::ranges::all_of(chunk, [](std::byte b) { return b == std::byte{0}; });
  });
  return is_zero;
}

GroupedWeight weight_of(const Found& found, const Pattern& dequantize) {
  const calls::Affine given{found.call(dequantize).args};
  const Tensor codes = tensor_of(given.input);
  const Args& block = given.block.items();
  require(codes.rank() == 2 && codes.dtype() == DType::Int8 && block.size() == 2 &&
              block[0].dim().is(1) && compute_type(found[dequantize].dtype()) == DType::Float32,
          "it is not quantised by groups of a row");
  const Constant& stored = constant_of(codes);
  const int64_t group = fixed(block[1].dim(), "the size of a group");
  require(stored.numel() > 0 && group > 0 && stored.sizes[1] % group == 0, "its groups do not fit");
  const bool has_nibbles = given.low == Arg(-8) && given.high == Arg(7) && group % 2 == 0;
  const auto by_group = [&](const Arg& arg) {
    const Tensor x = tensor_of(arg);
    return constant_like(x, constant_of(x).reshaped({stored.sizes[0], stored.sizes[1] / group}));
  };
  GroupedWeight weight{
      constant_like(codes, has_nibbles ? packed_nibbles(stored) : stored.with_sign_flipped()),
      by_group(given.scale),
      {},
      has_nibbles ? 4 : 8,
      group,
      stored.sizes[1]};
  if (given.zero.is_none() || is_all_zero(constant_of(tensor_of(given.zero)))) return weight;

  const Tensor zeros = by_group(given.zero);
  const int64_t half = 1 << (weight.bits - 1);
  std::string offset;
  for (const Element each : constant_of(zeros).elements()) {
    require(!each.is_real && each.integer >= -half && each.integer < half,
            "a zero point is outside the quantised range");
    offset.push_back(static_cast<char>(each.integer + half));
  }
  weight.zeros = constant_like(
      zeros, Constant::from_bytes(DType::UInt8, constant_of(zeros).sizes, std::move(offset)));
  return weight;
}

/// The operand of a round trip through all of int8, with a scale and a zero point for each row.
MaybeTensor before_rounding(Tensor x) {
  const Args* dequantize = made_by(kDequantizeAffine, x);
  if (dequantize == nullptr) return std::nullopt;
  const calls::Affine back{*dequantize};
  const Args* quantize = made_by(kQuantizeAffine, tensor_of(back.input));
  if (quantize == nullptr || back.zero.is_none()) return std::nullopt;
  const calls::Affine there{*quantize};
  const Args* choice = made_by(kChooseAffine, tensor_of(back.scale));
  const Args* with_zero = made_by(kChooseAffine, tensor_of(back.zero));
  if (choice == nullptr || with_zero == nullptr || *choice != *with_zero) return std::nullopt;
  const calls::ChooseAffine chosen{*choice};
  Args row(x.shape().size(), 1);
  row.back() = x.size(-1);
  const auto spans_row_in_int8 = [&](const auto& call) {
    return call.block == Arg(row) && call.dtype == Arg(DType::Int8) &&
           (call.low.is_none() || call.low == Arg(INT8_MIN)) &&
           (call.high.is_none() || call.high == Arg(INT8_MAX));
  };
  constexpr double kNegligible = 2e-7;
  const bool fits = back.block == there.block && back.scale == there.scale &&
                    back.zero == there.zero && chosen.input == there.input &&
                    chosen.mapping == "ASYMMETRIC" && spans_row_in_int8(chosen) &&
                    spans_row_in_int8(there) && chosen.least_scale.real() < kNegligible &&
                    tensor_of(back.scale).dtype() == DType::Float32 && x.dtype() == DType::Float32;
  return fits ? MaybeTensor(tensor_of(there.input)) : std::nullopt;
}

}  // namespace

void add_grouped_fusions(Fusions& fusions) {
  const Pattern x = Pattern::any();
  const Pattern codes = Pattern::constant();
  const Pattern weight = Pattern::call(kDequantizeAffine, {codes}).shared();
  fusions.add(Pattern::call("aten::linear", {x, weight}), [=](const Found& found) {
    const Arg& bias = calls::Layer(found.root().args).bias;
    const MaybeTensor exact = before_rounding(found[x]);
    return cast(grouped_linear(exact.value_or(found[x]), weight_of(found, weight),
                               bias.is_none() ? MaybeTensor() : tensor_of(bias),
                               exact ? Rounding::ByRow : Rounding::None),
                found[x].dtype());
  });
  fusions.add(Pattern::call("aten::index_select", {weight, 0, x}), [=](const Found& found) {
    return cast(grouped_rows(weight_of(found, weight), found[x]), found[weight].dtype());
  });

  // Its int8 layers multiply by the codes themselves, and scale afterwards.
  const Pattern floats = Pattern::call("aten::_to_copy", {Pattern::call("aten::permute", {codes})});
  fusions.add(Pattern::call("aten::matmul", {x, floats}), [=](const Found& found) {
    require(found[codes].rank() == 2, "its weight is no matrix");
    const Dim rows = found[codes].size(0);
    const Tensor ones = constant(std::vector<double>(rows.constant_term(), 1),
                                 {rows.constant_term()}, DType::Float32);
    return call("aten::_weight_int8pack_mm", {found[x], found[codes], ones});
  });
}

}  // namespace pt2c
