#pragma once

// The discrete Fourier transform along one axis, which all of torch.fft is built from.

#include "ir/rules.h"

namespace pt2c {

/// `pt2c::dft(signal, axis, length, bins, inverse)`. The signal has a last axis of 1 if it is real
/// and of 2 if not, and counts as padded with zeros to `length`. The result is the first `bins`
/// pairs of its spectrum. The inverse divides by `length`.
inline constexpr std::string_view kDft = "pt2c::dft";

/// What a transform of length n divides by, numbered as in ATen.
enum class Scaling : uint8_t { None, ByRootOfLength, ByLength };

struct Transform {
  bool inverse = false;
  Scaling scaling = Scaling::None;
};

// Each of these cuts its input, or pads it with zeros, to suit `length`.

/// The whole spectrum of a real or complex signal.
Tensor full_spectrum(Tensor signal, int64_t axis, Dim length, Transform transform);
/// The first `length / 2 + 1` bins of a real signal's spectrum, which the others mirror.
Tensor half_spectrum(Tensor signal, int64_t axis, Dim length, Transform transform);
/// The real signal of `length` samples that has this half spectrum.
Tensor real_signal(Tensor spectrum, int64_t axis, Dim length, Transform transform);

/// `x` with zeros on both sides of one axis.
Tensor zero_extended(Tensor x, int64_t axis, Dim before, Dim after);

}  // namespace pt2c
