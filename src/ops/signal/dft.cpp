#include "ops/signal/dft.h"

#include <bit>
#include <numbers>

#include "ops/complex/pairs.h"
#include "ops/ops.h"

namespace pt2c {
namespace {

/// Beyond this many angles, the matrix takes gigabytes.
constexpr int64_t kLargestMatrix = int64_t{1} << 26;
/// A static transform that is longer is made of shorter ones.
constexpr int64_t kLongestByMatrix = 2048;

Tensor dft(Tensor signal, int64_t axis, Dim length, Dim bins, bool inverse);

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

/// `exp(-2 pi i * steps / length)`, or its conjugate.
Tensor roots_of_unity(Tensor steps, int64_t length, bool inverse, DType dtype) {
  const double turn = (inverse ? 2 : -2) * std::numbers::pi / static_cast<double>(length);
  const Tensor angle = cast(fmod(steps, length), dtype) * turn;
  return from_pairs(stack({cos(angle), sin(angle)}, -1));
}

/// Of the last axis of a complex tensor, which has that length. The inverse divides by it.
Tensor transformed(Tensor x, bool inverse) {
  return from_pairs(dft(x, x.rank() - 1, x.size(-1), x.size(-1), inverse));
}

/// Cooley and Tukey's: the transforms of the columns of a table, turned, and then of its rows.
Tensor by_rows_and_columns(Tensor x, int64_t rows, int64_t columns, bool inverse) {
  const Tensor table = transpose(reshape(x, {x.size(0), rows, columns}), 1, 2);
  const Tensor turns = roots_of_unity(unsqueeze(iota(columns), 1) * iota(rows), rows * columns,
                                      inverse, real_dtype(x.dtype()));
  const Tensor turned = transpose(transformed(table, inverse) * turns, 1, 2);
  return reshape(transpose(transformed(turned, inverse), 1, 2), x.shape());
}

/// Bluestein's: any length as a convolution with a chirp, whose length is a power of two.
Tensor by_chirp(Tensor x, int64_t length, bool inverse) {
  const auto padded = static_cast<int64_t>(std::bit_ceil(2 * static_cast<uint64_t>(length)));
  const auto chirp = [&](Tensor places, bool conjugate) {
    return roots_of_unity(places * places, 2 * length, conjugate, real_dtype(x.dtype()));
  };
  const Tensor weights = chirp(iota(length), inverse);
  const Tensor filter = chirp(minimum(iota(padded), iota(padded, padded, -1)), !inverse);
  const Tensor signal = zero_extended(x * weights, 1, 0, padded - length);
  const Tensor y = transformed(transformed(signal, false) * transformed(filter, false), true);
  return narrow(y, 1, 0, length) * weights / (inverse ? length : 1);
}

Tensor dft_by_parts(Tensor signal, int64_t axis, Dim length, Dim bins, bool inverse) {
  const int64_t count = length.static_value().value_or(0);
  if (count <= kLongestByMatrix || count > INT32_MAX / 4)
    return dft_by_matrix(signal, axis, length, bins, inverse);
  if (signal.size(-1).is(1)) signal = zero_extended(signal, -1, 0, 1);
  signal = move_axis(zero_extended(signal, axis, 0, length - signal.size(axis)), axis, -2);
  const Shape leading = sizes_between(signal, 0, signal.rank() - 2);
  const Tensor x = from_pairs(reshape(signal, {product(leading), length, 2}));
  auto rows = static_cast<int64_t>(std::sqrt(count));
  while (count % rows != 0) --rows;
  const Tensor y =
      rows > 1 ? by_rows_and_columns(x, rows, count / rows, inverse) : by_chirp(x, count, inverse);
  return move_axis(narrow(reshape(to_pairs(y), signal.shape()), -2, 0, bins), -2, axis);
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

void add_dft_rules(RuleSet& rules) { rules.add(kDft, dft_by_parts); }

}  // namespace pt2c
