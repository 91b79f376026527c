// The windows that taper a frame of a signal: Hann's, Hamming's and their kin.

#include <numbers>

#include "ops/ops.h"

namespace pt2c {
namespace {

/// `shape` maps places from 0 to 1. A periodic window leaves out the last of them.
template <typename Function>
Tensor window(int64_t length, bool is_periodic, MaybeDType wanted, Function shape) {
  const DType dtype = wanted.value_or(DType::Float32);
  if (length <= 1) return full({length}, 1, dtype);
  const Tensor places = cast(iota(length), compute_type(dtype)) / (length - (is_periodic ? 0 : 1));
  return cast(shape(places), dtype);
}

Tensor harmonic(Tensor places, int number) { return cos(places * (2 * std::numbers::pi * number)); }

Tensor raised_cosine(int64_t length, bool is_periodic, double alpha, double beta,
                     MaybeDType dtype) {
  return window(length, is_periodic, dtype,
                [&](Tensor places) { return alpha - harmonic(places, 1) * beta; });
}

constexpr double kHammingAlpha = 0.54;
constexpr double kHammingBeta = 0.46;

Tensor hamming(int64_t length, bool is_periodic, MaybeDType dtype) {
  return raised_cosine(length, is_periodic, kHammingAlpha, kHammingBeta, dtype);
}

Tensor hann(int64_t length, bool is_periodic, MaybeDType dtype) {
  return raised_cosine(length, is_periodic, 0.5, 0.5, dtype);
}

Tensor blackman(int64_t length, bool is_periodic, MaybeDType dtype) {
  return window(length, is_periodic, dtype, [](Tensor places) {
    return harmonic(places, 2) * 0.08 - harmonic(places, 1) * 0.5 + 0.42;
  });
}

Tensor bartlett(int64_t length, bool is_periodic, MaybeDType dtype) {
  return window(length, is_periodic, dtype, [](Tensor places) { return 1 - abs(places * 2 - 1); });
}

Tensor kaiser_with_beta(int64_t length, bool is_periodic, double beta, MaybeDType dtype) {
  return window(length, is_periodic, dtype, [&](Tensor places) {
    return call("aten::i0", {sqrt(places * (1 - places)) * (2 * beta)}) /
           call("aten::i0", {cast(beta, places.dtype())});
  });
}

Tensor kaiser(int64_t length, bool is_periodic, MaybeDType dtype) {
  return kaiser_with_beta(length, is_periodic, 12, dtype);
}

void add_window(RuleSet& rules, std::string_view op, std::string_view periodic_op,
                Tensor (*make)(int64_t, bool, MaybeDType)) {
  rules.add(op, [make](int64_t length, MaybeDType dtype) { return make(length, true, dtype); });
  rules.add(periodic_op, make);
}

}  // namespace

void add_window_functions_rules(RuleSet& rules) {
  add_window(rules, "aten::bartlett_window", "aten::bartlett_window.periodic", bartlett);
  add_window(rules, "aten::blackman_window", "aten::blackman_window.periodic", blackman);
  add_window(rules, "aten::hamming_window", "aten::hamming_window.periodic", hamming);
  add_window(rules, "aten::hann_window", "aten::hann_window.periodic", hann);
  add_window(rules, "aten::kaiser_window", "aten::kaiser_window.periodic", kaiser);
  rules.add("aten::hamming_window.periodic_alpha",
            [](int64_t length, bool is_periodic, double alpha, MaybeDType dtype) {
              return raised_cosine(length, is_periodic, alpha, kHammingBeta, dtype);
            });
  rules.add("aten::hamming_window.periodic_alpha_beta", raised_cosine);
  rules.add("aten::kaiser_window.beta", kaiser_with_beta);
}

}  // namespace pt2c
