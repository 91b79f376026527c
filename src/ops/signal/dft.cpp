#include "ops/signal/dft.h"

#include <numbers>

#include "ops/complex/pairs.h"
#include "ops/ops.h"

namespace pt2c {
namespace {

/// Beyond this many angles, the matrix takes gigabytes.
constexpr int64_t kLargestMatrix = int64_t{1} << 26;

/// Takes the parts of each sample to the pairs of each bin: [samples * parts, bins * 2].
Tensor dft_matrix(Dim samples, Dim parts, Dim length, Dim bins, bool inverse, DType dtype) {
  // Whole turns are taken off in integers, where that is exact.
  const Tensor steps = fmod(unsqueeze(iota(samples), 1) * iota(bins), length);
  const Tensor turn = (inverse ? 2 : -2) * std::numbers::pi;
  const Tensor angle = cast(steps, DType::Float64) * (turn / length);
  const Tensor c = cast(cos(angle), dtype);
  const Tensor s = cast(sin(angle), dtype);
  Tensor matrix = stack({c, s}, -1);
  if (parts.is(2)) matrix = stack({matrix, stack({-s, c}, -1)}, 1);
  matrix = reshape(matrix, {samples * parts, bins * 2});
  return inverse ? matrix / length : matrix;
}

Tensor dft_by_matrix(Tensor signal, int64_t axis, Dim length, Dim bins, bool inverse) {
  const Dim samples = signal.size(axis);
  require(possibly(samples * bins <= kLargestMatrix), "the transform is too long for a matrix");
  const Tensor rows = move_axis(signal, axis, -2);
  const Tensor matrix = dft_matrix(samples, signal.size(-1), length, bins, inverse, signal.dtype());
  Shape shape = resized(rows, -2, bins);
  shape.back() = 2;
  return move_axis(reshape(matmul(flatten(rows, -2), matrix), shape), -2, axis);
}

Tensor rescaled(Tensor x, Dim length, Transform transform) {
  const int roots = (transform.inverse ? 2 : 0) - static_cast<int>(transform.scaling);
  if (roots == 0) return x;
  const Scalar factor = std::abs(roots) == 2 ? Tensor(length) : sqrt(length);
  return roots > 0 ? x * factor : x / factor;
}

/// The unscaled first `bins` of the spectrum, as pairs. `signal` is no longer than `length`.
Tensor dft(Tensor signal, int64_t axis, Dim length, Dim bins, bool inverse) {
  require(possibly(length > 0), "a transform needs at least one point");
  Tensor parts = is_complex(signal.dtype()) ? to_pairs(signal) : unsqueeze(signal, -1);
  parts = cast(parts, compute_type(float_type(parts.dtype())));
  if (!signal.numel().is(0)) return call(kDft, {parts, axis, length, bins, inverse});
  Shape shape = resized(signal, axis, bins);
  shape.emplace_back(2);
  return full(shape, 0, parts.dtype());
}

/// Whether each bin is its own mirror image, as the first is and the middle one may be.
Tensor is_unpaired(Dim bins, Dim length) { return fmod(iota(bins, 0, 2), length) == 0; }

Tensor spectrum_of(Tensor signal, int64_t axis, Dim length, Dim bins, Transform transform) {
  axis = wrap_axis(axis, signal.rank());
  Tensor pairs = dft(slice(signal, axis, 0, length), axis, length, bins, transform.inverse);
  if (!is_complex(signal.dtype())) {
    // These bins are real. Rounding noise in them would flip their phase between pi and -pi.
    const Tensor is_imaginary = constant(Ints{0, 1}, {2}, DType::Bool);
    pairs = where(along(is_unpaired(bins, length), axis, pairs.rank()) & is_imaginary, 0, pairs);
  }
  return cast(from_pairs(rescaled(pairs, length, transform)),
              complex_dtype(float_type(signal.dtype())));
}

}  // namespace

Tensor full_spectrum(Tensor signal, int64_t axis, Dim length, Transform transform) {
  return spectrum_of(signal, axis, length, length, transform);
}

Tensor half_spectrum(Tensor signal, int64_t axis, Dim length, Transform transform) {
  require(!is_complex(signal.dtype()), "only a real signal has a half spectrum");
  return spectrum_of(signal, axis, length, length / 2 + 1, transform);
}

Tensor real_signal(Tensor spectrum, int64_t axis, Dim length, Transform transform) {
  axis = wrap_axis(axis, spectrum.rank());
  const DType dtype = complex_dtype(float_type(spectrum.dtype()));
  const Tensor half = to_pairs(cast(slice(spectrum, axis, 0, length / 2 + 1), dtype));
  // A bin and its mirror image add up to twice the real part of either.
  const Tensor count = cast(where(is_unpaired(half.size(axis), length), 1, 2), half.dtype());
  const Tensor folded = from_pairs(half * along(count, axis, half.rank()));
  const Tensor pairs = dft(folded, axis, length, length, transform.inverse);
  return cast(rescaled(select(pairs, -1, 0), length, transform), real_dtype(dtype));
}

Tensor zero_extended(Tensor x, int64_t axis, Dim before, Dim after) {
  const auto zeros = [&](Dim count) { return full(resized(x, axis, count), 0, x.dtype()); };
  return before.is(0) && after.is(0) ? x : cat({zeros(before), x, zeros(after)}, axis);
}

void add_dft_rules(RuleSet& rules) { rules.add(kDft, dft_by_matrix); }

}  // namespace pt2c
