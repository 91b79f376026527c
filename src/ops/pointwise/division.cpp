// Division that rounds, remainders, and common divisors.

#include "ops/core/control.h"
#include "ops/pointwise/functions.h"

namespace pt2c {
namespace {

/// Where rounding a quotient down differs from truncating it, given the truncated remainder.
Tensor rounds_further(Tensor rest, Tensor divisor) {
  if (const std::optional<double> known = known_value(divisor))
    return *known < 0 ? rest > 0 : rest < 0;
  return (rest != 0) & ((rest < 0) ^ (divisor < 0));
}

Tensor floored_remainder(Tensor a, Tensor b) {
  const Tensor rest = fmod(a, b);
  return where(rounds_further(rest, b), rest + b, rest);
}

Tensor floor_integers(Tensor a, Tensor b) {
  const Tensor quotient = truncated_div(a, b);
  if (is_unsigned(quotient.dtype())) return quotient;
  return quotient - cast(rounds_further(a - quotient * b, b), quotient.dtype());
}

/// Not `floor(a / b)`, whose quotient may round up to a whole number: `1 // 0.1` is 9.
Tensor floor_floats(Tensor a, Tensor b) {
  const Tensor rest = fmod(a, b);
  const Tensor quotient = (a - rest) / b - cast(rounds_further(rest, b), rest.dtype());
  // The quotient is whole but for rounding errors. A tie goes down.
  const Tensor below = floor(quotient);
  return where(b == 0, a / b, below + cast(quotient - below > 0.5, below.dtype()));
}

bool is_scalar(Tensor x) { return x.numel().is(1); }

/// The operands in the dtype that PyTorch divides in. A scalar divisor is not rounded to a half.
std::pair<Tensor, Tensor> widened(Tensor a, Tensor b, DType dtype) {
  const DType wide = compute_type(dtype);
  return {cast(cast(a, dtype), wide), cast(is_scalar(b) ? b : cast(b, dtype), wide)};
}

Tensor floor_divide(Tensor a, Tensor b) {
  const DType dtype = result_type({a, b});
  const auto [dividend, divisor] = widened(a, b, dtype);
  return cast((is_floating(dtype) ? floor_floats : floor_integers)(dividend, divisor), dtype);
}

Tensor truncate_floats(Tensor a, Tensor b) {
  const DType dtype = result_type({a, b});
  const auto [dividend, divisor] = widened(a, b, dtype);
  const Tensor quotient = dividend / divisor;
  return cast(trunc(is_scalar(b) ? quotient : cast(quotient, dtype)), dtype);
}

Tensor divide(Tensor a, Tensor b, std::optional<std::string_view> rounding) {
  if (!rounding) return a / b;
  if (rounding == "floor") return floor_div(a, b);
  require(rounding == "trunc", "the rounding mode is neither trunc nor floor");
  return is_floating(result_type({a, b})) ? truncate_floats(a, b) : truncated_div(a, b);
}

/// Euclid's algorithm, until every element is done.
Tensor gcd(Tensor a, Tensor b) {
  const Shape shape = broadcast_shape({a, b});
  const auto is_open = [](const Tensors& pair) { return any(flatten(pair[1] != 0), {0}); };
  const auto step = [](const Tensors& pair) -> Tensors {
    const Tensor is_done = pair[1] == 0;
    return {where(is_done, pair[0], pair[1]), fmod(pair[0], where(is_done, 1, pair[1]))};
  };
  return loop_while({expand(abs(a), shape), expand(abs(b), shape)}, is_open, step)[0];
}

Tensor lcm(Tensor a, Tensor b) {
  const Tensor divisor = call("aten::gcd", {a, b});
  // As in C, narrower integers are multiplied as int32.
  const Tensor part = cast(truncated_div(a, where(divisor == 0, 1, divisor)),
                           promote_types(a.dtype(), DType::Int32));
  return cast(abs(part * cast(b, part.dtype())), a.dtype());
}

}  // namespace

void add_pointwise_division_rules(RuleSet& rules) {
  rules.define("aten::div.Tensor_mode", divide);
  rules.define("aten::div.Scalar_mode", divide);
  rules.add("aten::floor_divide", floor_divide);
  rules.add("aten::remainder.Tensor", floored_remainder, Promote::Common);
  rules.add("aten::gcd", gcd, Promote::Common).only(kIntegers);
  rules.add("aten::lcm", lcm, Promote::Common).only(kIntegers);
}

}  // namespace pt2c
