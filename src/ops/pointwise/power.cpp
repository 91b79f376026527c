// Powers, exponentials and logarithms.

#include "ir/facts.h"
#include "ops/core/control.h"
#include "ops/pointwise/functions.h"

namespace pt2c {
namespace {

Tensor multiply_repeatedly(Tensor base, int64_t count) {
  if (count == 0) return full_like(base, 1);
  if (count == 1) return base;
  const Tensor root = multiply_repeatedly(base, count / 2);
  return count % 2 == 0 ? root * root : root * root * base;
}

/// Squares and multiplies, for as many bits as the largest exponent has.
Tensor natural_power(Tensor base, Tensor exponent) {
  const Shape shape = broadcast_shape({base, exponent});
  const auto has_bits = [](const Tensors& state) { return any(flatten(state[2] > 0), {0}); };
  const auto step = [](const Tensors& state) -> Tensors {
    const Tensor product = state[0];
    const Tensor square = state[1];
    const Tensor bits = state[2];
    return {where(fmod(bits, 2) == 0, product, product * square), square * square,
            truncated_div(bits, 2)};
  };
  return loop_while({full(shape, 1, base.dtype()), base, exponent}, has_bits, step)[0];
}

/// Exact, and wraps on overflow. A negative exponent leaves only 1 and -1 standing.
Tensor integer_power(Tensor base, Tensor exponent) {
  const auto known = exponent.numel().is(1) ? known_elements(exponent) : std::nullopt;
  if (known && known->front().integer >= 0) {
    return expand(multiply_repeatedly(base, known->front().integer),
                  broadcast_shape({base, exponent}));
  }
  const Tensor is_negative = exponent < 0;
  const Tensor power = natural_power(base, where(is_negative, abs(fmod(exponent, 2)), exponent));
  return where(is_negative & (abs(base) != 1), 0, power);
}

/// PyTorch's shortcuts show in its results: `(-inf) ** 0.5` is NaN here, and infinite in C.
Tensor scalar_power(Tensor base, Scalar exponent) {
  if (is_exactly(exponent, 0)) return full_like(base, 1);
  if (is_exactly(exponent, 1)) return base;
  if (is_floating(base.dtype()) && base.dtype() != DType::Float16) {
    if (is_exactly(exponent, 0.5)) return sqrt(base);
    if (is_exactly(exponent, -0.5)) return call("aten::rsqrt", {base});
    if (is_exactly(exponent, -1)) return reciprocal(base);
  }
  return pow(base, exponent);
}

Tensor float_power(Tensor base, Tensor exponent) {
  const Tensor wide = cast(base, DType::Float64);
  return exponent.is_number() ? call("aten::pow.Tensor_Scalar", {wide, exponent})
                              : pow(wide, cast(exponent, DType::Float64));
}

/// Exact at powers of `base`, since models take the floor or the ceiling of such logarithms.
Tensor logarithm(Tensor x, double base) {
  const Tensor y = log(cast(x, DType::Float64)) / std::log(base);
  // A target may compute that float64 in float32.
  if (x.dtype() != DType::Float64 && !needs_exact_result(x)) return cast(y, x.dtype());
  const Tensor nearest = round(cast(y, x.dtype()));
  return where(pow(base, nearest) == x, nearest, cast(y, x.dtype()));
}

/// `log(u) / (u - 1)` varies so slowly that the rounding of `u` does not show in it.
Tensor log_of_one_plus(Tensor x) {
  const Tensor u = x + 1;
  return x * where((u == 1) | (u == INFINITY), 1, log(u) / (u - 1));
}

Tensor exp_minus_one(Tensor x) { return tanh(x * 0.5) * (exp(x) + 1); }

/// `-|a - b|`, which is zero for equal infinities too.
Tensor shortfall(Tensor a, Tensor b) { return where(a == b, 0, -abs(a - b)); }

Tensor logaddexp(Tensor a, Tensor b) { return maximum(a, b) + log1p(exp(shortfall(a, b))); }

Tensor logaddexp2(Tensor a, Tensor b) {
  return maximum(a, b) + log1p(pow(2, shortfall(a, b))) * M_LOG2E;
}

Tensor xlogy(Tensor x, Tensor y) { return where((x == 0) & (y == y), 0, x * log(y)); }

Tensor xlog1py(Tensor x, Tensor y) { return where((x == 0) & (y == y), 0, x * log1p(y)); }

Tensor entropy(Tensor x) { return where(x < 0, -INFINITY, where(x == 0, 0, -x * log(x))); }

Tensor logit(Tensor x, std::optional<double> eps) {
  if (eps && *eps >= 0) {
    const Tensor low = cast(*eps, x.dtype());
    x = where(x < low, low, minimum(x, 1 - low));
  }
  return log(x / (1 - x));
}

}  // namespace

void add_pointwise_power_rules(RuleSet& rules) {
  rules.add("aten::pow.Tensor_Tensor", integer_power).only(kIntegers);
  rules.add("aten::pow.Tensor_Scalar", scalar_power, Promote::Common).also_complex();
  rules.add("aten::pow.Scalar", pow).also_complex();
  rules.add("aten::float_power.Tensor_Tensor", float_power);
  rules.add("aten::float_power.Tensor_Scalar", float_power);
  rules.add("aten::float_power.Scalar", float_power);
  rules.add("aten::square", [](Tensor x) { return pow(x, 2); }).also_complex();
  rules.add(
      "aten::rsqrt", [](Tensor x) { return reciprocal(sqrt(x)); }, Promote::OpMath);

  rules.add(
      "aten::exp2", [](Tensor x) { return pow(2, x); }, Promote::IntToFloat);
  rules.add("aten::expm1", exp_minus_one, Promote::OpMath);
  rules.add("aten::log1p", log_of_one_plus, Promote::OpMath);
  rules.add(
      "aten::log2", [](Tensor x) { return logarithm(x, 2); }, Promote::OpMath);
  rules.add(
      "aten::log10", [](Tensor x) { return logarithm(x, 10); }, Promote::OpMath);
  rules.add("aten::logaddexp", logaddexp, Promote::OpMath);
  rules.add("aten::logaddexp2", logaddexp2, Promote::OpMath);
  rules.add("aten::xlogy.Tensor", xlogy, Promote::OpMath);
  rules.add("aten::special_xlog1py", xlog1py, Promote::OpMath);
  rules.add("aten::special_entr", entropy, Promote::OpMath);
  rules.add("aten::logit", logit, Promote::OpMath);
}

}  // namespace pt2c
