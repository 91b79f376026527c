#include "ir/group_codes.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

#include "base/halves.h"

namespace pt2c {
namespace {

constexpr size_t kLanes = 4;
using Floats = float __attribute__((vector_size(4 * kLanes)));
using Integers = int32_t __attribute__((vector_size(4 * kLanes)));

/// Kernels want a normal number even for a group of zeros, and divide it further.
constexpr float kSmallestScale = 0x1p-100F;

Floats load(const float* from) {
  Floats lanes;
  std::memcpy(&lanes, from, sizeof lanes);
  return lanes;
}

Floats lesser(Floats a, Floats b) { return a < b ? a : b; }
Floats greater(Floats a, Floats b) { return a > b ? a : b; }
float total(Floats x) { return (x[0] + x[2]) + (x[1] + x[3]); }

/// The nearest codes, from `-half_range` up.
Floats codes_of(Floats steps, float half_range) {
  constexpr float kRounder = 0x1.8p23F;
  return lesser(greater(steps, Floats{} - half_range), Floats{} + (half_range - 1)) + kRounder -
         kRounder;
}

float storable(float scale) {
  return std::fabs(scale) < kSmallestScale ? kSmallestScale : from_bfloat16(to_bfloat16(scale));
}

/// Tries some clipping and some slack around `tight`, and fits each try's scale to its codes.
float search(std::span<const float> weights, const float* importance, float tight) {
  constexpr Floats kStretches{1.12F, 1.05F, 0.99F, 0.93F};
  const Floats inverses = 1 / (kStretches * tight);
  std::array<Floats, kLanes> products{};
  std::array<Floats, kLanes> squares{};
  for (size_t i = 0; i < weights.size(); i += kLanes) {
    const Floats x = load(&weights[i]);
    const Floats counts = load(importance + i);
#pragma GCC unroll 4
    for (size_t k = 0; k < kLanes; ++k) {
      const Floats codes = codes_of(x * inverses[k], 8);
      products[k] += counts * codes * x;
      squares[k] += counts * codes * codes;
    }
  }
  const Floats product{total(products[0]), total(products[1]), total(products[2]),
                       total(products[3])};
  const Floats fitted =
      product / Floats{total(squares[0]), total(squares[1]), total(squares[2]), total(squares[3])};
  // What a fit explains is what it takes off the error.
  const Floats explained = fitted * inverses[0] * (product * inverses[0]);
  size_t best = 0;
  for (size_t k = 1; k < kLanes; ++k) best = explained[k] > explained[best] ? k : best;
  return std::isfinite(fitted[best]) ? fitted[best] : tight;
}

}  // namespace

float best_scale(std::span<const float> weights, const float* importance,
                 const GroupFormat& format) {
  Floats lows{};
  Floats highs{};
  Floats nans{};
  for (size_t i = 0; i < weights.size(); i += kLanes) {
    const Floats x = load(&weights[i]);
    lows = lesser(lows, x);
    highs = greater(highs, x);
    nans += x * 0;
  }
  if (std::isnan(total(nans))) return NAN;
  const float below = -std::min(std::min(lows[0], lows[1]), std::min(lows[2], lows[3]));
  const float above = std::max(std::max(highs[0], highs[1]), std::max(highs[2], highs[3]));
  // With 8 bits a search gains little. The margin is for the rounding to bfloat16.
  if (format.bits == 8) return storable(std::max(below, above) / 126.5F);
  const float tight = format.has_signed_scales && above > below ? -std::max(above / 8, below / 7)
                                                                : std::max(above / 7, below / 8);
  return storable(std::fabs(tight) < kSmallestScale ? 0 : search(weights, importance, tight));
}

Loss encode(std::span<const float> weights, float scale, int bits, std::byte* to) {
  const float half_range = bits == 4 ? 8 : 128;
  const float inverse = 1 / scale;
  Floats errors{};
  Floats signals{};
  for (size_t i = 0; i < weights.size(); i += kLanes) {
    const Floats steps = load(&weights[i]) * inverse;
    const Floats codes = codes_of(steps, half_range);
    errors += (steps - codes) * (steps - codes);
    signals += steps * steps;
    const Integers stored = __builtin_convertvector(codes + half_range, Integers);
    if (bits == 4) {
      *to++ = static_cast<std::byte>(stored[0] | stored[1] << 4);
      *to++ = static_cast<std::byte>(stored[2] | stored[3] << 4);
    } else {
      for (size_t k = 0; k < kLanes; ++k) *to++ = static_cast<std::byte>(stored[k]);
    }
  }
  const double square = double{scale} * scale;
  return {total(errors) * square, total(signals) * square};
}

}  // namespace pt2c
