#include <algorithm>

#include "ops/ops.h"

namespace pt2c {
namespace {

/// Whether `a op b` is `a` itself, given that `b` is the operation's neutral element.
bool keeps_type(Tensor a, Tensor b, Promote promote) {
  return !a.is_number() && promoted_type({a, b}, promote) == a.dtype() &&
         same(broadcast_shape({a, b}), a.shape());
}

bool is_positive_zero(Tensor x) {
  const std::optional<double> value = known_value(x);
  return value == 0.0 && !std::signbit(value.value_or(0));
}

/// PyTorch multiplies a half by a Python scalar in float32. That only matters, beyond rounding, for
/// a scalar that the half dtype cannot come near.
bool needs_float32(Tensor scalar, DType dtype) {
  if (dtype != DType::Float16 || scalar.dtype() == dtype || scalar.rank() > 0) return false;
  const std::optional<double> value = known_value(scalar);
  const double magnitude = std::fabs(value.value_or(INFINITY));
  const FloatLimits limits = float_limits(dtype);
  return magnitude > limits.largest || (magnitude > 0 && magnitude < limits.smallest_normal);
}

Tensor scaling(std::string_view op, Tensor a, Tensor b, Promote promote) {
  if (is_exactly(b, 1) && keeps_type(a, b, promote)) return a;
  const DType dtype = promoted_type({a, b}, promote);
  if (!needs_float32(a, dtype) && !needs_float32(b, dtype)) return pointwise(op, {a, b}, promote);
  return cast(pointwise(op, {cast(a, DType::Float32), cast(b, DType::Float32)}, promote), dtype);
}

Tensor as_bool(Tensor x) {
  if (is_bool(x.dtype())) return x;
  return x.is_number() ? x != 0 : cast(x, DType::Bool);
}

Tensor logical(std::string_view op, Tensor a, Tensor b) {
  return pointwise(op, {as_bool(a), as_bool(b)}, Promote::Common);
}

Tensor compare(std::string_view op, Tensor a, Tensor b) {
  return pointwise(op, {a, b}, Promote::Common, DType::Bool);
}

Tensor to_float(std::string_view op, Tensor x) { return pointwise(op, {x}, Promote::IntToFloat); }

Tensor to_whole(std::string_view op, Tensor x) {
  return is_integer_or_bool(x.dtype()) ? x : pointwise(op, {x}, Promote::Common);
}

Tensor float_test(std::string_view op, Tensor x) {
  if (is_integer_or_bool(x.dtype())) return full(x.shape(), false, DType::Bool);
  return pointwise(op, {x}, Promote::Common, DType::Bool);
}

/// The right operand of `add` and `sub`.
Tensor times_alpha(Tensor a, Tensor b, MaybeTensor alpha) {
  if (!alpha || is_exactly(*alpha, 1)) return b;
  const DType dtype = result_type({a, b});
  return cast(b, dtype) * (is_bool(dtype) ? cast(*alpha, dtype) : *alpha);
}

/// Defines both `op.Tensor` and `op.Scalar`.
void define_binary(RuleSet& rules, std::string_view tensor_op, std::string_view scalar_op,
                   Tensor (*function)(Tensor, Tensor)) {
  rules.define(tensor_op, function);
  rules.define(scalar_op, function);
}

}  // namespace

Tensor pointwise(std::string_view op, Tensors operands, Promote promote, MaybeDType result,
                 const Args& attributes) {
  const bool all_numbers =
      std::all_of(operands.begin(), operands.end(), [](Tensor x) { return x.is_number(); });
  const DType dtype = promoted_type(operands, promote);
  Args args;
  for (const Tensor x : operands) args.emplace_back(cast(x, dtype));
  args.insert(args.end(), attributes.begin(), attributes.end());
  const Tensor y =
      primitive(op, std::move(args), {result.value_or(dtype), broadcast_shape(operands)});
  return all_numbers ? item(y) : y;
}

Tensor operator+(Tensor a, Tensor b) {
  if (const auto x = a.type().size, y = b.type().size; x && y) return *x + *y;
  const DType dtype = result_type({a, b});
  if (is_bool(dtype)) return a | b;
  // Not for floats: -0 + 0 is +0.
  if (is_integer(dtype) && is_exactly(b, 0) && keeps_type(a, b, Promote::Common)) return a;
  return pointwise("aten::add.Tensor", {a, b}, Promote::Common);
}

Tensor operator-(Tensor a, Tensor b) {
  if (const auto x = a.type().size, y = b.type().size; x && y) return *x - *y;
  if (is_positive_zero(b) && keeps_type(a, b, Promote::Common)) return a;
  return pointwise("aten::sub.Tensor", {a, b}, Promote::Common);
}

Tensor operator*(Tensor a, Tensor b) {
  if (const auto x = a.type().size, y = b.type().size; x && y) return *x * *y;
  if (is_bool(result_type({a, b}))) return a & b;
  if (is_exactly(a, 1)) std::swap(a, b);
  return scaling("aten::mul.Tensor", a, b, Promote::Common);
}

Tensor operator/(Tensor a, Tensor b) {
  return scaling("aten::div.Tensor", a, b, Promote::IntToFloat);
}

Tensor operator-(Tensor x) {
  if (const std::optional<Dim> size = x.type().size) return -*size;
  return pointwise("aten::neg", {x}, Promote::Common);
}

Tensor truncated_div(Tensor a, Tensor b) {
  require(is_integer(result_type({a, b})), "truncated division is a primitive of integers only");
  return pointwise("aten::div.Tensor_mode", {a, b}, Promote::Common, {}, {"trunc"});
}

Tensor fmod(Tensor a, Tensor b) { return pointwise("aten::fmod.Tensor", {a, b}, Promote::Common); }

Tensor pow(Tensor base, Tensor exponent) {
  return pointwise("aten::pow.Tensor_Tensor", {base, exponent}, Promote::Common);
}

Tensor maximum(Tensor a, Tensor b) {
  if (const auto x = a.type().size, y = b.type().size; x && y) return max(*x, *y);
  return is_bool(result_type({a, b})) ? a | b : pointwise("aten::maximum", {a, b}, Promote::Common);
}

Tensor minimum(Tensor a, Tensor b) {
  if (const auto x = a.type().size, y = b.type().size; x && y) return min(*x, *y);
  return is_bool(result_type({a, b})) ? a & b : pointwise("aten::minimum", {a, b}, Promote::Common);
}

Tensor clamp_between(Tensor x, Tensor low, Tensor high) { return minimum(maximum(x, low), high); }

Tensor operator==(Tensor a, Tensor b) { return compare("aten::eq.Tensor", a, b); }
Tensor operator!=(Tensor a, Tensor b) { return !(a == b); }
Tensor operator<(Tensor a, Tensor b) { return compare("aten::lt.Tensor", a, b); }
Tensor operator<=(Tensor a, Tensor b) { return compare("aten::le.Tensor", a, b); }
Tensor operator>(Tensor a, Tensor b) { return b < a; }
Tensor operator>=(Tensor a, Tensor b) { return b <= a; }

Tensor operator!(Tensor x) {
  if (const Args* negated = made_by("aten::logical_not", x)) return Tensor((*negated)[0].value());
  return pointwise("aten::logical_not", {as_bool(x)}, Promote::Common);
}

Tensor operator&(Tensor a, Tensor b) { return logical("aten::logical_and", a, b); }
Tensor operator|(Tensor a, Tensor b) { return logical("aten::logical_or", a, b); }
Tensor operator^(Tensor a, Tensor b) { return logical("aten::logical_xor", a, b); }

Tensor where(Tensor condition, Tensor a, Tensor b) {
  const bool all_numbers = condition.is_number() && a.is_number() && b.is_number();
  const DType dtype = all_numbers ? promoted_type({a, b}, Promote::Common) : result_type({a, b});
  const Shape shape = broadcast_shape({condition, a, b});
  const std::optional<double> known = known_value(condition);
  const Tensor y = known ? expand(cast(*known != 0 ? a : b, dtype), shape)
                         : primitive("aten::where.self",
                                     {cast(condition, DType::Bool), cast(a, dtype), cast(b, dtype)},
                                     {dtype, shape});
  return all_numbers ? item(y) : y;
}

Tensor abs(Tensor x) {
  if (is_bool(x.dtype()) || is_unsigned(x.dtype())) return x;
  return pointwise("aten::abs", {x}, Promote::Common, real_dtype(x.dtype()));
}

Tensor floor(Tensor x) { return to_whole("aten::floor", x); }
Tensor ceil(Tensor x) { return to_whole("aten::ceil", x); }
Tensor round(Tensor x) { return to_whole("aten::round", x); }
Tensor isnan(Tensor x) { return float_test("aten::isnan", x); }
Tensor isinf(Tensor x) { return float_test("aten::isinf", x); }
Tensor reciprocal(Tensor x) { return to_float("aten::reciprocal", x); }
Tensor sqrt(Tensor x) { return to_float("aten::sqrt", x); }
Tensor exp(Tensor x) { return to_float("aten::exp", x); }
Tensor log(Tensor x) { return to_float("aten::log", x); }
Tensor sin(Tensor x) { return to_float("aten::sin", x); }
Tensor cos(Tensor x) { return to_float("aten::cos", x); }
Tensor tanh(Tensor x) { return to_float("aten::tanh", x); }
Tensor erf(Tensor x) { return to_float("aten::erf", x); }
Tensor sigmoid(Tensor x) { return to_float("aten::sigmoid", x); }

void add_core_pointwise_rules(RuleSet& rules) {
  for (const std::string_view op : {"aten::add.Tensor", "aten::add.Scalar"}) {
    rules.define(
        op, [](Tensor a, Tensor b, MaybeTensor alpha) { return a + times_alpha(a, b, alpha); });
  }
  for (const std::string_view op : {"aten::sub.Tensor", "aten::sub.Scalar"}) {
    rules.define(
        op, [](Tensor a, Tensor b, MaybeTensor alpha) { return a - times_alpha(a, b, alpha); });
  }
  define_binary(rules, "aten::mul.Tensor", "aten::mul.Scalar", operator*);
  define_binary(rules, "aten::div.Tensor", "aten::div.Scalar", operator/);
  define_binary(rules, "aten::fmod.Tensor", "aten::fmod.Scalar", fmod);
  define_binary(rules, "aten::eq.Tensor", "aten::eq.Scalar", operator==);
  define_binary(rules, "aten::ne.Tensor", "aten::ne.Scalar", operator!=);
  define_binary(rules, "aten::lt.Tensor", "aten::lt.Scalar", operator<);
  define_binary(rules, "aten::le.Tensor", "aten::le.Scalar", operator<=);
  define_binary(rules, "aten::gt.Tensor", "aten::gt.Scalar", operator>);
  define_binary(rules, "aten::ge.Tensor", "aten::ge.Scalar", operator>=);
  rules.define("aten::pow.Tensor_Tensor", pow);
  rules.define("aten::maximum", maximum);
  rules.define("aten::minimum", minimum);
  rules.define("aten::logical_not", [](Tensor x) { return !x; });
  rules.define("aten::logical_and", [](Tensor a, Tensor b) { return a & b; });
  rules.define("aten::logical_or", [](Tensor a, Tensor b) { return a | b; });
  rules.define("aten::logical_xor", [](Tensor a, Tensor b) { return a ^ b; });
  rules.define("aten::neg", [](Tensor x) { return -x; });
  for (const std::string_view op : {"aten::where.self", "aten::where.Scalar",
                                    "aten::where.ScalarSelf", "aten::where.ScalarOther"}) {
    rules.define(op, where);
  }
  rules.define("aten::abs", abs);
  rules.define("aten::floor", floor);
  rules.define("aten::ceil", ceil);
  rules.define("aten::round", round);
  rules.define("aten::isnan", isnan);
  rules.define("aten::isinf", isinf);
  for (const std::string_view op :
       {"aten::reciprocal", "aten::sqrt", "aten::exp", "aten::log", "aten::sin", "aten::cos",
        "aten::tan", "aten::asin", "aten::acos", "aten::atan", "aten::sinh", "aten::cosh",
        "aten::tanh", "aten::asinh", "aten::acosh", "aten::atanh", "aten::erf", "aten::sigmoid"}) {
    rules.define(op, [op](Tensor x) { return to_float(op, x); });
  }
}

}  // namespace pt2c
