// Pointwise operators and reductions in float32, as loops that the compiler vectorises.

#include <algorithm>
#include <array>
#include <cmath>

#include "kernels/kernel.h"
#include "kernels/matrices.h"

namespace pt2c {
namespace {

/// Either is NaN if an operand is.
float larger(float a, float b) { return a > b || a != a ? a : b; }
float smaller(float a, float b) { return a < b || a != a ? a : b; }

/// Norms square, and the library's function takes far longer for that.
float power(float x, float exponent) { return exponent == 2 ? x * x : std::pow(x, exponent); }

template <typename Function>
Arrays mapped(const KernelCall& call, Function function) {
  const Array x = call.tensor(0);
  const Array y(call.dtype, x.sizes());
  std::ranges::transform(x.floats(), y.data<decltype(function(0.0F))>(), function);
  return {y};
}

template <typename Function>
Kernel unary(Function function) {
  return [function](const KernelCall& call) { return mapped(call, function); };
}

Kernel from_library(Arithmetic::Function Arithmetic::*function) {
  return [function](const KernelCall& call) {
    const Array x = call.tensor(0);
    const Array y(DType::Float32, x.sizes());
    (arithmetic().*function)(x.data<float>(), y.data<float>(), x.numel());
    return Arrays{y};
  };
}

template <typename Function>
Kernel binary(Function function) {
  return [function](const KernelCall& call) {
    const Array y(call.dtype, broadcast_sizes(call.operands));
    const Runs runs(y.sizes(), {broadcast_strides(call.operands[0], y.sizes()),
                                broadcast_strides(call.operands[1], y.sizes())});
    runs.for_each([&](int64_t first, const Ints& offsets) {
      const float* a = call.operands[0].data<float>() + offsets[0];
      const float* b = call.operands[1].data<float>() + offsets[1];
      auto* to = y.data<decltype(function(*a, *b))>() + first;
      const int64_t count = runs.length();
      if (runs.step(1) == 0) {
        std::transform(a, a + count, to, [&, right = *b](float x) { return function(x, right); });
      } else if (runs.step(0) == 0) {
        std::transform(b, b + count, to, [&, left = *a](float x) { return function(left, x); });
      } else {
        std::transform(a, a + count, b, to, function);
      }
    });
    return Arrays{y};
  };
}

Arrays clamp(const KernelCall& call) {
  const auto bound = [&](size_t position, float absent) {
    const Arg& given = call.args[position];
    if (given.is_none()) return absent;
    return static_cast<float>(given.value() ? call.tensor(position).at(0).real : given.real());
  };
  return mapped(call, [low = bound(1, -INFINITY), high = bound(2, INFINITY)](float x) {
    return smaller(larger(x, low), high);
  });
}

/// Several totals side by side keep the processor's units busy.
template <typename Total, typename Combine>
Total total_of(std::span<const float> terms, Total start, Combine combine) {
  std::array<Total, 8> totals;
  totals.fill(start);
  for (; terms.size() >= totals.size(); terms = terms.subspan(totals.size())) {
    for (size_t i = 0; i < totals.size(); ++i) totals[i] = combine(totals[i], terms[i]);
  }
  for (const Total each : totals) start = combine(start, each);
  for (const float each : terms) start = combine(start, each);
  return start;
}

template <typename Reduce>
Kernel reduction(Reduce reduce) {
  return [reduce](const KernelCall& call) {
    const Array rows = as_rows(call.tensor(0), call.integers(1));
    const Array y(DType::Float32,
                  reduced_sizes(call.tensor(0), call.integers(1), call.args[2].boolean()));
    for (int64_t row = 0; row < y.numel(); ++row)
      y.floats()[row] = reduce(rows.floats().subspan(row * rows.size(1), rows.size(1)));
    return Arrays{y};
  };
}

double sum_of(std::span<const float> terms) { return total_of(terms, 0.0, std::plus<double>()); }

}  // namespace

void add_fast_elementwise_kernels(Kernels& kernels) {
  using Row = std::span<const float>;
  constexpr auto kLarger = [](float a, float b) { return larger(a, b); };
  constexpr auto kSmaller = [](float a, float b) { return smaller(a, b); };
  kernels.insert({
      {"aten::add.Tensor", binary(std::plus())},
      {"aten::sub.Tensor", binary(std::minus())},
      {"aten::mul.Tensor", binary(std::multiplies())},
      {"aten::div.Tensor", binary(std::divides())},
      {"aten::pow.Tensor_Tensor", binary(power)},
      {"aten::maximum", binary(kLarger)},
      {"aten::minimum", binary(kSmaller)},
      {"aten::eq.Tensor", binary(std::equal_to())},
      {"aten::lt.Tensor", binary(std::less())},
      {"aten::le.Tensor", binary(std::less_equal())},
      {"aten::neg", unary(std::negate())},
      {"aten::abs", unary([](float x) { return std::fabs(x); })},
      {"aten::isnan", unary([](float x) { return x != x; })},
      {"aten::relu", unary([](float x) { return x < 0 ? 0 : x; })},
      {"aten::hardtanh", clamp},
      {"aten::clamp", clamp},
      {"aten::exp", from_library(&Arithmetic::exp)},
      {"aten::erf", from_library(&Arithmetic::erf)},
      {"aten::tanh", from_library(&Arithmetic::tanh)},
      {"aten::sigmoid", from_library(&Arithmetic::sigmoid)},
      {"aten::sum.dim_IntList", reduction([](Row row) { return static_cast<float>(sum_of(row)); })},
      {"aten::mean.dim", reduction([](Row row) {
         return static_cast<float>(sum_of(row) / static_cast<double>(row.size()));
       })},
      {"aten::amax", reduction([=](Row row) { return total_of(row, -INFINITY, kLarger); })},
      {"aten::amin", reduction([=](Row row) { return total_of(row, INFINITY, kSmaller); })},
  });
}

}  // namespace pt2c
