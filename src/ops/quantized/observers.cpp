// The fake quantisation of quantisation-aware training, with the observer that follows its range.

#include "ops/ops.h"

namespace pt2c {
namespace {

struct Parameters {
  Tensor scale;
  Tensor zero;
};

Parameters chosen_for(Tensor least, Tensor most, int64_t low, int64_t high, bool is_symmetric) {
  constexpr double kSmallestScale = 6.1e-5;
  const auto steps = static_cast<double>(high - low);
  least = minimum(cast(least, DType::Float64), 0);
  most = maximum(cast(most, DType::Float64), 0);
  Tensor scale = (most - least) / steps;
  const Tensor is_flat = scale == 0;
  Tensor zero = where(is_flat, std::abs(low) < std::abs(high) ? low : high, low - least / scale);
  if (is_symmetric) {
    const int64_t upper = (high - low) / 2;
    const Tensor straddles = (least < 0) & (most > 0);
    const Tensor step = maximum(least / -(upper + 1), most / upper);
    scale = where(straddles, step * (static_cast<double>(2 * upper + 1) / steps), scale);
    zero = where(straddles, static_cast<double>(low + high) / 2, zero);
  }
  return {cast(where(is_flat, 0.1, maximum(scale, kSmallestScale)), DType::Float32),
          cast(round(clamp_between(zero, low, high)), DType::Int32)};
}

/// The result, and then the new running extremes, scale and zero point.
Tensors observe_and_round(Tensor x, Tensor observes, Tensor rounds, Tensor least, Tensor most,
                          Tensor scale, Tensor zero, double momentum, int64_t low, int64_t high,
                          int64_t axis, bool is_per_channel, bool is_symmetric) {
  require(INT32_MIN <= low && low < high && high <= INT32_MAX, "its quantised range is empty");
  require(least.numel().is(is_per_channel ? x.size(axis) : 1), "its observer has seen no input");
  if (!is_exactly(observes, 0)) {
    const Tensor rows =
        is_per_channel ? reshape(move_axis(x, axis, 0), {x.size(axis), -1}) : reshape(x, {1, -1});
    const auto follow = [&](Tensor running, Tensor seen) {
      seen = reshape(cast(seen, running.dtype()), running.shape());
      const Tensor moved = where(isinf(running), seen, running + (seen - running) * momentum);
      return where(reshape(observes, {}) != 0, moved, running);
    };
    least = follow(least, amin(rows, {1}));
    most = follow(most, amax(rows, {1}));
  }
  const Tensor is_on = reshape(rounds, {}) != 0;
  const Parameters chosen = chosen_for(least, most, low, high, is_symmetric);
  const Tensor y = is_per_channel
                       ? call("aten::fake_quantize_per_channel_affine",
                              {x, flatten(chosen.scale), flatten(chosen.zero), axis, low, high})
                       : call("aten::fake_quantize_per_tensor_affine.tensor_qparams",
                              {x, chosen.scale, chosen.zero, low, high});
  return {where(is_on, y, x), least, most,
          where(is_on, reshape(chosen.scale, scale.shape()), scale),
          where(is_on, reshape(cast(chosen.zero, zero.dtype()), zero.shape()), zero)};
}

}  // namespace

void add_quantized_observers_rules(RuleSet& rules) {
  rules.add("pt2c::observe_and_round", observe_and_round);
}

}  // namespace pt2c
