// Orthogonal polynomials, each by its three-term recurrence. The degree may differ by element.

#include "ops/core/control.h"
#include "ops/pointwise/functions.h"
#include "schema/operator.h"

namespace pt2c {
namespace {

/// The polynomial of degree `k + 1` from those of degree `k` and `k - 1`.
using Recurrence = Tensor (*)(Tensor x, Tensor k, Tensor last, Tensor before);

Tensor chebyshev(Tensor x, Tensor /*k*/, Tensor last, Tensor before) {
  return x * 2 * last - before;
}

Tensor physicists_hermite(Tensor x, Tensor k, Tensor last, Tensor before) {
  return x * 2 * last - k * 2 * before;
}

Tensor probabilists_hermite(Tensor x, Tensor k, Tensor last, Tensor before) {
  return x * last - k * before;
}

Tensor laguerre(Tensor x, Tensor k, Tensor last, Tensor before) {
  return ((k * 2 + (1 - x)) * last - k * before) / (k + 1);
}

Tensor legendre(Tensor x, Tensor k, Tensor last, Tensor before) {
  return ((k * 2 + 1) * x * last - k * before) / (k + 1);
}

enum class Variant : uint8_t {
  Plain,
  /// Is taken at `2 * x - 1`.
  Shifted,
  /// PyTorch gives NaN above a degree at which it expects overflow.
  Capped,
};

struct Family {
  std::string_view op;
  Recurrence next;
  /// The polynomial of degree 1.
  int slope;
  int intercept;
  Variant variant = Variant::Plain;
};

constexpr Family kFamilies[] = {
    {"aten::special_chebyshev_polynomial_t", chebyshev, 1, 0},
    {"aten::special_chebyshev_polynomial_u", chebyshev, 2, 0},
    {"aten::special_chebyshev_polynomial_v", chebyshev, 2, -1},
    {"aten::special_chebyshev_polynomial_w", chebyshev, 2, 1},
    {"aten::special_shifted_chebyshev_polynomial_t", chebyshev, 1, 0, Variant::Shifted},
    {"aten::special_shifted_chebyshev_polynomial_u", chebyshev, 2, 0, Variant::Shifted},
    {"aten::special_shifted_chebyshev_polynomial_v", chebyshev, 2, -1, Variant::Shifted},
    {"aten::special_shifted_chebyshev_polynomial_w", chebyshev, 2, 1, Variant::Shifted},
    {"aten::special_hermite_polynomial_h", physicists_hermite, 2, 0, Variant::Capped},
    {"aten::special_hermite_polynomial_he", probabilists_hermite, 1, 0, Variant::Capped},
    {"aten::special_laguerre_polynomial_l", laguerre, -1, 1},
    {"aten::special_legendre_polynomial_p", legendre, 1, 0},
};

/// Gives the polynomial of degree 1 for any lower degree.
Tensor climb(const Family& family, Tensor x, Tensor degree) {
  enum : uint8_t { kLast, kBefore, kReached };
  const auto step = [&](const Tensors& state) -> Tensors {
    const Tensor k = state[kReached];
    const Tensor next = family.next(x, cast(k, x.dtype()), state[kLast], state[kBefore]);
    return {where(k < degree, next, state[kLast]), state[kLast], k + 1};
  };
  const Tensor linear = expand(x * family.slope + family.intercept, broadcast_shape({x, degree}));
  Tensors state{linear, full_like(linear, 1), cast(1, DType::Int64)};

  constexpr double kLongestUnrolled = 64;
  if (const std::optional<double> known = known_value(degree);
      known && *known <= kLongestUnrolled) {
    for (int k = 1; k < *known; ++k) state = step(state);
    return state[kLast];
  }
  const auto is_open = [&](const Tensors& now) {
    return any(flatten(now[kReached] < degree), {0});
  };
  return loop_while(state, is_open, step)[kLast];
}

Tensor evaluate(const Family& family, Tensor x, Tensor n) {
  if (family.variant == Variant::Shifted) x = x * 2 - 1;
  // PyTorch truncates the degree to int64, which on x86 makes it negative if it does not fit.
  const Tensor degree = cast(where(abs(n) < 0x1p63, n, -1), DType::Int64);
  const int cap = x.dtype() == DType::Float64 ? 512 : 128;
  const Tensor is_too_high = family.variant == Variant::Capped ? degree > cap : Tensor(false);
  const Tensor y = climb(family, x, where(is_too_high, 1, degree));
  return where(degree < 0, 0, where(degree == 0, 1, where(is_too_high, NAN, y)));
}

}  // namespace

void add_special_polynomials_rules(RuleSet& rules) {
  for (const Family& family : kFamilies) {
    const auto rule = [&family](Tensor x, Tensor n) { return evaluate(family, x, n); };
    rules.add(family.op, rule, Promote::OpMath);
    for (const Operator* op : torch_operators().overloads_of(family.op)) {
      if (op->overload().ends_with("_scalar")) rules.alias(op->name, family.op);
    }
  }
}

}  // namespace pt2c
