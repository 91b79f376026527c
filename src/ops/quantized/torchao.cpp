#include "ops/quantized/torchao.h"

#include "ops/ops.h"
#include "ops/quantized/affine.h"

namespace pt2c {
namespace {

using Bound = std::optional<int64_t>;

/// A tensor with each axis that has several blocks cut in two.
struct Blocks {
  Blocks(Tensor x, const Shape& sizes) {
    require(std::ssize(sizes) == x.rank(), "the block differs in rank");
    Shape cut;
    for (size_t i = 0; i < sizes.size(); ++i) {
      require(possibly(sizes[i] > 0), "a block is empty");
      const Dim size = x.shape()[i];
      counts.push_back(sizes[i].is(size) ? 1 : size / sizes[i]);
      if (!sizes[i].is(size) || size.is(1)) {
        cut.push_back(counts.back());
        kept.push_back(counts.back());
      }
      if (sizes[i].is(1)) continue;
      inner_axes.push_back(std::ssize(cut));
      cut.push_back(sizes[i]);
      kept.emplace_back(1);
    }
    values = reshape(x, cut);
  }

  /// A scale or a zero point, as it broadcasts against `values`.
  Tensor lined_up(Tensor parameter) const { return reshape(parameter, kept); }

  Tensor values;
  Ints inner_axes;
  Shape kept;
  /// Of blocks, along each of the tensor's own axes.
  Shape counts;
};

struct Range {
  Range(DType dtype, Bound given_low, Bound given_high) {
    require(is_integer(dtype) && info(dtype).bytes <= 4,
            "its quantised values are no small integers");
    low = given_low.value_or(integer_min(dtype));
    high = given_high.value_or(integer_max(dtype));
    require(integer_min(dtype) <= low && low < high && high <= integer_max(dtype),
            "its quantised range is empty, or beyond its dtype");
  }

  int64_t low;
  int64_t high;
};

Tensors choose(Tensor x, std::string_view mapping, const Shape& block, DType dtype, Bound given_low,
               Bound given_high, std::optional<double> eps, MaybeDType scale_dtype,
               MaybeDType zero_dtype, bool keeps_axes) {
  const auto [low, high] = Range(dtype, given_low, given_high);
  const Blocks blocks(x, block);
  const Tensor least = minimum(amin(blocks.values, blocks.inner_axes), 0);
  const Tensor most = maximum(amax(blocks.values, blocks.inner_axes), 0);
  const auto steps = static_cast<double>(high - low);
  Tensor scale = (most - least) / steps;
  if (mapping == "SYMMETRIC") scale = maximum(-least, most) / (steps / 2);
  if (mapping == "SYMMETRIC_NO_CLIPPING_ERR") scale = maximum(least / low, most / high);
  scale = maximum(scale, eps.value_or(float_limits(x.dtype()).smallest_normal));
  const Tensor zero =
      mapping == "ASYMMETRIC"
          ? cast(clamp_between(low - round(least / scale), low, high),
                 zero_dtype.value_or(DType::Int32))
          : full(scale.shape(), (low + high + 1) / 2, zero_dtype.value_or(x.dtype()));
  const Shape shape = keeps_axes ? blocks.counts : scale.shape();
  return {reshape(cast(scale, scale_dtype), shape), reshape(zero, shape)};
}

Tensor quantize(Tensor x, const Shape& block, Tensor scale, MaybeTensor zero, DType dtype,
                Bound given_low, Bound given_high) {
  const auto [low, high] = Range(dtype, given_low, given_high);
  const Blocks blocks(x, block);
  Tensor codes = round(blocks.values * (1.0 / blocks.lined_up(scale)));
  if (zero && !zero->numel().is(0)) codes = codes + blocks.lined_up(*zero);
  return reshape(cast(clamp_between(codes, low, high), dtype), x.shape());
}

Tensor dequantize(Tensor codes, const Shape& block, Tensor scale, MaybeTensor zero,
                  DType /*input_dtype*/, Bound /*low*/, Bound /*high*/, DType dtype) {
  const Blocks blocks(codes, block);
  if (zero) zero = blocks.lined_up(*zero);
  return reshape(values_of(blocks.values, blocks.lined_up(scale), zero, dtype), codes.shape());
}

/// The primitive takes its arguments as they are, and has the types that `types_of` gives for them.
template <Types (*kTypesOf)(const RuleArguments&)>
void define_as_called(RuleSet& rules, std::string_view op) {
  Rule& rule = rules.define(op, [] { return Tensors(); });
  rule.arity.reset();
  rule.invoke = [](const Rule& self, const RuleArguments& args) -> std::optional<Tensors> {
    return primitive_many(self.op, args.all(), kTypesOf(args));
  };
}

template <size_t kDType>
Types elementwise_types(const RuleArguments& args) {
  return {{args.get<DType>(kDType), args.get<Tensor>(0).shape()}};
}

Types chosen_types(const RuleArguments& args) {
  const auto x = args.get<Tensor>(0);
  const Blocks blocks(x, args.get<Shape>(2));
  Shape shape = blocks.kept;
  for (size_t i = blocks.inner_axes.size(); i-- > 0;)
    shape.erase(shape.begin() + blocks.inner_axes[i]);
  if (args.get<bool>(9)) shape = blocks.counts;
  const DType zero = args.get<std::string_view>(1) == "ASYMMETRIC" ? DType::Int32 : x.dtype();
  return {{args.get<MaybeDType>(7).value_or(x.dtype()), shape},
          {args.get<MaybeDType>(8).value_or(zero), shape}};
}

}  // namespace

Tensor rounded_by_row(Tensor x) {
  Shape row(x.shape().size(), 1);
  row.back() = x.size(-1);
  const Tensors chosen = choose(x, "ASYMMETRIC", row, DType::Int8, {}, {}, {}, {}, {}, false);
  const Tensor codes = quantize(x, row, chosen[0], chosen[1], DType::Int8, {}, {});
  return dequantize(codes, row, chosen[0], chosen[1], DType::Int8, {}, {}, x.dtype());
}

void add_quantized_torchao_rules(RuleSet& rules) {
  define_as_called<chosen_types>(rules, kChooseAffine);
  define_as_called<elementwise_types<4>>(rules, kQuantizeAffine);
  define_as_called<elementwise_types<7>>(rules, kDequantizeAffine);
  rules.add(kChooseAffine, choose);
  rules.add(kQuantizeAffine, quantize);
  rules.add(kDequantizeAffine, dequantize);
}

}  // namespace pt2c
