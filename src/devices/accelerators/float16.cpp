// GPUs and NPUs compute a float32 model in float16, whose largest number is 65,504. These forms
// give the same in float32, and stay within that.

#include <algorithm>

#include "devices/accelerators/rules.h"
#include "devices/accelerators/table.h"
#include "ops/nn/attention_operands.h"
#include "ops/nn/moments.h"
#include "ops/ops.h"
#include "ops/reduce/axes.h"

namespace pt2c::accelerators {
namespace {

constexpr double kLargest = 65504;
constexpr double kSmallestNormal = 0x1p-14;
/// Hides a key as well as -inf does, and leaves room for its score.
constexpr double kMasked = -30000;

bool has_zeros_replaced(Tensor x) {
  const Args* choice = made_by("aten::where.self", x);
  return choice != nullptr && is_exactly(tensor_of(choice->at(1)), 1) &&
         tensor_of(choice->front()).is(tensor_of(choice->back()) == 0);
}

/// The lowest float32 becomes -inf, and 0 times that is NaN.
MaybeTensor scaled_mask(Tensor a, Tensor b) {
  if (known_value(a)) std::swap(a, b);
  const double factor = known_value(b).value_or(0);
  if (!std::isfinite(factor) || std::fabs(factor) <= kLargest || has_zeros_replaced(a)) return {};
  const Tensor is_zero = a == 0;
  return where(is_zero, cast(0, a.dtype()), where(is_zero, cast(1, a.dtype()), a) * b);
}

/// `x == -inf`, for a mask that is scaled by a huge number. In float16 that alone would hold.
MaybeTensor is_mask_infinite(Tensor x, Tensor limit) {
  if (known_value(limit) != -INFINITY) return {};
  for (const std::string_view op : {"aten::view", "aten::expand", "aten::slice.Tensor"}) {
    const Args* moved = made_by(op, x);
    if (moved == nullptr) continue;
    Args args = *moved;
    const MaybeTensor source = is_mask_infinite(tensor_of(args.front()), limit);
    if (!source) return {};
    args.front() = *source;
    return call(op, args);
  }
  const Args* scaled = made_by("aten::mul.Tensor", x);
  for (size_t i = 0; scaled != nullptr && i < 2; ++i) {
    const double factor = known_value(tensor_of(scaled->at(i))).value_or(0);
    if (std::isfinite(factor) && factor < -kLargest)
      return expand(tensor_of(scaled->at(1 - i)) > float_limits(x.dtype()).largest / -factor,
                    x.shape());
  }
  return {};
}

MaybeTensor attention(Tensor query, Tensor key, Tensor value, MaybeTensor mask, double dropout,
                      bool is_causal, std::optional<double> scale, bool enable_gqa) {
  AttentionOperands in(query, key, value, mask, is_causal, scale, enable_gqa);
  limit_mask(in, mask);
  return attend(in, dropout, query.dtype())[0];
}

MaybeTensor softmax(Tensor x, int64_t axis, bool half_to_float) {
  const Facts facts = facts_of(x);
  if (!facts.may_be_huge || facts.low >= 3 * kMasked || made_by("aten::maximum", x) != nullptr)
    return {};
  const Args* sum = made_by("aten::add.Tensor", x);
  if (sum != nullptr && facts_of(tensor_of(sum->at(1))).low >= 3 * kMasked &&
      !facts_of(tensor_of(sum->at(0))).may_be_huge)
    return {};
  return call("aten::_softmax", {maximum(x, 2 * kMasked), axis, half_to_float});
}

/// At least `least`. Without the search for NaN of `amax`, since `x` itself goes on.
Tensor largest_magnitude(Tensor x, const Ints& axes, double least) {
  if (x.rank() > 4) return maximum(amax(abs(x), axes, true), least);
  return maximum(
      primitive(kLargestOrAny, {abs(x), axes}, {x.dtype(), reduced_shape(x, axes, true)}), least);
}

/// Each row is divided by its largest element first, so that no square overflows or vanishes.
Tensor over_root_mean_square(Tensor x, const Ints& axes, double eps) {
  const double least = std::max(std::sqrt(eps), kSmallestNormal);
  const Tensor largest = largest_magnitude(x, axes, least);
  const Tensor y = x / largest;
  const Tensor rest = std::sqrt(eps) / least * (least / largest);
  return y / sqrt(mean(y * y, axes, true) + rest * rest);
}

Tensor standardised(Tensor x, const Ints& axes, double eps) {
  x = x - mean(x, axes, true);
  // What the mean's rounding leaves of equal elements would be magnified.
  return over_root_mean_square(x - mean(x, axes, true), axes, eps);
}

Tensor with_gain(Tensor y, MaybeTensor weight, MaybeTensor bias = {}) {
  if (weight) y = y * *weight;
  return bias ? y + *bias : y;
}

Tensor rms_norm(Tensor x, const Shape& normalized_shape, MaybeTensor weight,
                std::optional<double> eps) {
  return with_gain(
      over_root_mean_square(x, trailing_axes(x, normalized_shape), rms_epsilon(x.dtype(), eps)),
      weight);
}

Tensor layer_norm(Tensor x, const Shape& normalized_shape, MaybeTensor weight, MaybeTensor bias,
                  double eps) {
  return with_gain(standardised(x, trailing_axes(x, normalized_shape), eps), weight, bias);
}

Tensor group_norm(Tensor x, int64_t groups, MaybeTensor weight, MaybeTensor bias, double eps) {
  const Tensor grouped =
      reshape(x, {x.size(0), groups, product(sizes_between(x, 1, x.rank())) / groups});
  const auto by_channel = [&](MaybeTensor vector) {
    return vector ? along(*vector, 1, x.rank()) : vector;
  };
  return with_gain(reshape(standardised(grouped, {2}, eps), x.shape()), by_channel(weight),
                   by_channel(bias));
}

MaybeTensor instance_norm(Tensor x, MaybeTensor weight, MaybeTensor bias,
                          MaybeTensor /*running_mean*/, MaybeTensor /*running_variance*/,
                          bool use_input_stats, double /*momentum*/, double eps) {
  if (!use_input_stats) return {};
  return group_norm(x, fixed(x.size(1), "the number of channels"), weight, bias, eps);
}

MaybeTensor euclidean_norm(Tensor x, double order, const MaybeAxes& dim, bool keep_axes) {
  Ints axes = reduced_axes(x, dim);
  for (int64_t& axis : axes) axis = x.wrap(axis);
  std::ranges::sort(axes);
  if (order != 2 || x.rank() == 0 || x.numel().is(0)) return {};
  const Tensor largest = largest_magnitude(x, axes, kSmallestNormal);
  const Tensor y = x / largest;
  return reshape(sqrt(sum(y * y, axes, true)) * largest, reduced_shape(x, axes, keep_axes));
}

}  // namespace

void limit_mask(AttentionOperands& in, MaybeTensor mask) {
  if (in.bias) in.bias = maximum(*in.bias, kMasked);
  // In float32, a row of the lowest number absorbs its scores, and so weighs all keys alike.
  if (in.bias && mask && !is_bool(mask->dtype()) && facts_of(*mask).low < kMasked) {
    const Tensor shows_a_key = cast(amax(*in.bias, {-1}, true) > kMasked, in.query.dtype());
    if (!is_constant(shows_a_key) || facts_of(shows_a_key).low == 0)
      in.query = in.query * shows_a_key;
  }
}

void add_float16_mask_rules(RuleSet& rules) {
  rules.add("aten::mul.Tensor", scaled_mask).only({DType::Float32});
  rules.add("aten::eq.Tensor", is_mask_infinite).only({DType::Float32});
  rules.add("aten::_softmax", softmax).only({DType::Float32});
}

void add_float16_rules(RuleSet& rules) {
  add_float16_mask_rules(rules);
  const auto add = [&](std::string_view op, auto rule) {
    rules.add(op, rule).only({DType::Float32});
  };
  add(kAttention, attention);
  add("aten::rms_norm", rms_norm);
  add("aten::linalg_vector_norm", euclidean_norm);
}

void add_float16_norm_rules(RuleSet& rules) {
  rules.add("aten::layer_norm", layer_norm).only({DType::Float32});
  rules.add("aten::group_norm", group_norm).only({DType::Float32});
  rules.add("aten::instance_norm", instance_norm).only({DType::Float32});
}

}  // namespace pt2c::accelerators
