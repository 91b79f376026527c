#include "formats/onnx/op.h"
#include "formats/onnx/rules/matmul.h"
#include "ir/builder.h"
#include "ir/facts.h"
#include "schema/operator.h"

namespace pt2c::onnx {
namespace {

struct Row {
  std::string_view op;
  std::string_view type;
  DTypeSet dtypes = kAllDTypes;
};

/// For operators whose float64 is built from others, rather than narrowed.
constexpr DTypeSet kNotFloat64 = kAllDTypes - DTypeSet{DType::Float64};

constexpr Row kUnary[] = {
    {"aten::abs", "Abs"},
    {"aten::acos", "Acos", kNotFloat64},
    {"aten::acosh", "Acosh", kNotFloat64},
    {"aten::asin", "Asin", kNotFloat64},
    {"aten::asinh", "Asinh", kNotFloat64},
    {"aten::atan", "Atan", kNotFloat64},
    {"aten::atanh", "Atanh", kNotFloat64},
    {"aten::bitwise_not", "BitwiseNot"},
    {"aten::ceil", "Ceil"},
    {"aten::cos", "Cos"},
    {"aten::cosh", "Cosh", kNotFloat64},
    {"aten::exp", "Exp"},
    {"aten::floor", "Floor"},
    {"aten::isinf", "IsInf"},
    {"aten::isnan", "IsNaN"},
    {"aten::log", "Log"},
    {"aten::logical_not", "Not"},
    {"aten::neg", "Neg"},
    {"aten::reciprocal", "Reciprocal"},
    {"aten::round", "Round"},
    {"aten::sin", "Sin"},
    {"aten::sinh", "Sinh", kNotFloat64},
    {"aten::tan", "Tan", kNotFloat64},
};

constexpr Row kBinary[] = {
    {"aten::add.Tensor", "Add"},
    {"aten::bitwise_and.Tensor", "BitwiseAnd"},
    {"aten::bitwise_or.Tensor", "BitwiseOr"},
    {"aten::bitwise_xor.Tensor", "BitwiseXor"},
    {"aten::div.Tensor", "Div"},
    {"aten::eq.Tensor", "Equal"},
    {"aten::le.Tensor", "LessOrEqual"},
    {"aten::logical_and", "And"},
    {"aten::logical_or", "Or"},
    {"aten::logical_xor", "Xor"},
    {"aten::lt.Tensor", "Less"},
    {"aten::mul.Tensor", "Mul"},
    // ONNX Runtime takes integer powers in float64, which loses their last digits.
    {"aten::pow.Tensor_Tensor", "Pow", kFloats},
    {"aten::sub.Tensor", "Sub"},
};

/// Whether `x` is a float64 constant that equals `neutral` only once rounded to float32.
bool seems_neutral(Tensor x, double neutral) {
  if (x.dtype() != DType::Float64) return false;
  const double value = known_value(x).value_or(neutral);
  return value != neutral && round_to(DType::Float32, Element::of_real(value)).real == neutral;
}

bool is_mean_of(Tensor mean, Tensor x) {
  const Args* averaged = made_by("aten::mean.dim", mean);
  return averaged != nullptr && (*averaged)[0].value() == x.id();
}

/// Steers clear of ONNX Runtime's optimiser where that would change the result. Negation, which is
/// exact, hides an operand from it.
Tensor binary(std::string_view type, Tensor a, Tensor b) {
  // Its fusions take a constant with one element for a scalar, and forget its axes.
  const auto lift = [](Tensor x, Tensor other) {
    const bool is_outranked = other.rank() > x.rank() && known_value(other);
    return is_outranked ? expand(x, broadcast_shape({x, other})) : x;
  };
  a = lift(a, b);
  b = lift(b, a);
  // It drops arithmetic with a constant that seems neutral.
  if (type == "Add" && seems_neutral(a, 0)) return Op("Sub", {a, -b}).result();
  if (type == "Add" && seems_neutral(b, 0)) return Op("Sub", {b, -a}).result();
  if (type == "Sub" && seems_neutral(b, 0)) return Op("Sub", {-b, -a}).result();
  if ((type == "Mul" || type == "Div") && (seems_neutral(a, 1) || seems_neutral(b, 1)))
    return Op(type, {-a, -b}).result();
  const auto scales_product = [](Tensor x, Tensor factor) {
    return is_extreme_factor(factor) && made_by("aten::matmul", x) != nullptr;
  };
  if ((type == "Mul" || type == "Div") && (scales_product(a, b) || scales_product(b, a)))
    return Op(type, {-a, -b}).result();
  // It finds a layer norm in `(x - mean) / sqrt(...)` whichever way round the operands are.
  if (type == "Sub" && is_mean_of(a, b)) return Op("Add", {a, -b}).result();
  if (type == "Div" && made_by("aten::sqrt", a) != nullptr) return Op(type, {-a, -b}).result();
  // ONNX Runtime 1.20 would lose the epsilon of such a norm in float64.
  if (type == "Div" && b.dtype() == DType::Float64 && made_by("aten::sqrt", b) != nullptr)
    return Op(type, {-a, -b}).result();
  return Op(type, {a, b}).result();
}

/// The optimiser turns `1 / b * c` into `c / b`, also for integers.
Tensor divide_integers(Tensor a, Tensor b, std::optional<std::string_view> rounding) {
  require(rounding == "trunc", "Div rounds integers toward zero");
  if (is_exactly(a, 1)) return where(abs(b) == a, b, 0);
  return Op("Div", {a, b}).result();
}

Tensor float_fmod(Tensor a, Tensor b) { return Op("Mod", {a, b}).with("fmod", 1).result(); }

Tensor integer_fmod(Tensor a, Tensor b) { return a - truncated_div(a, b) * b; }

MaybeTensor integer_remainder(Tensor a, Tensor b) {
  if (is_constant(a) && is_constant(b)) return std::nullopt;  // The decomposition folds.
  return Op("Mod", {a, b}).shaped(broadcast_shape({a, b}));
}

/// Clip ignores a bound that is NaN, and takes the largest finite float for one that is missing.
/// TensorRT has none for integers.
MaybeTensor clip(Tensor x, std::optional<Scalar> low, std::optional<Scalar> high) {
  const DType dtype = x.dtype();
  const auto is_usable = [](std::optional<Scalar> bound) {
    if (!bound) return true;
    const std::optional<double> value = known_value(*bound);
    return value ? !std::isnan(*value) : is_integer(bound->dtype());
  };
  if (!is_floating(dtype) || is_constant(x) || !is_usable(low) || !is_usable(high))
    return std::nullopt;
  const auto operand = [dtype](std::optional<Scalar> bound, double unbounded) {
    return cast(bound.value_or(unbounded), dtype);
  };
  return Op("Clip", {x, operand(low, -INFINITY), operand(high, INFINITY)}).like(x);
}

Tensor convert(Tensor x, DType dtype) {
  // ONNX Runtime 1.20 skips a cast to an integer that a cast to bool follows.
  const Node* source = Builder::current().graph().producer_of(x.id());
  if (is_bool(dtype) && is_integer(x.dtype()) && source != nullptr &&
      source->op->base_name() == "onnx::Cast")
    x = Op("Abs", {x}).like(x);
  return Op("Cast", {x}).with("to", dtype).result();
}

/// In ONNX Runtime 1.20, the float32 root of a square is not exact.
Tensor square_root(Tensor x) {
  const Tensor wide =
      x.dtype() == DType::Float32 && needs_exact_result(x) ? cast(x, DType::Float64) : x;
  return cast(Op("Sqrt", {wide}).like(wide), x.dtype());
}

}  // namespace

void add_pointwise_rules(RuleSet& rules) {
  for (const Row& row : kUnary)
    rules.add(row.op, [&row](Tensor x) { return Op(row.type, {x}).result(); }).only(row.dtypes);
  for (const Row& row : kBinary) {
    const auto lower = [&row](Tensor a, Tensor b) { return binary(row.type, a, b); };
    rules.add(row.op, lower).only(row.dtypes);
  }
  rules.add("aten::maximum", [](Tensor a, Tensor b) {
    return Op("Max", {Tensors{a, b}}).result();
  });
  rules.add("aten::minimum", [](Tensor a, Tensor b) {
    return Op("Min", {Tensors{a, b}}).result();
  });
  rules.add("aten::div.Tensor_mode", divide_integers).only(kIntegers, "self other");
  rules.add("aten::fmod.Tensor", integer_fmod).only(kIntegers);
  rules.add("aten::fmod.Tensor", float_fmod).only(kFloats);
  rules.add("aten::remainder.Tensor", integer_remainder).only(kIntegers);
  rules.add("aten::sqrt", square_root);
  rules.add("aten::clamp", clip);
  rules.add("aten::_to_copy", convert);
}

}  // namespace pt2c::onnx
