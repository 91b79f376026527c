#include "base/text.h"
#include "devices/accelerators/table.h"
#include "formats/coreai/op.h"
#include "lowering/nan_checks.h"
#include "lowering/narrowing.h"

namespace pt2c::coreai {
namespace {

struct Row {
  std::string_view op;
  std::string_view name;
  DTypeSet dtypes = kAllDTypes;
};

constexpr Row kUnary[] = {
    {"aten::abs", "abs"},         {"aten::acos", "acos"},   {"aten::acosh", "acosh"},
    {"aten::asin", "asin"},       {"aten::asinh", "asinh"}, {"aten::atan", "atan"},
    {"aten::atanh", "atanh"},     {"aten::cos", "cos"},     {"aten::cosh", "cosh"},
    {"aten::erf", "erf"},         {"aten::exp", "exp"},     {"aten::log", "log"},
    {"aten::logical_not", "not"}, {"aten::round", "round"}, {"aten::rsqrt", "rsqrt"},
    {"aten::sigmoid", "sigmoid"}, {"aten::silu", "silu"},   {"aten::sin", "sin"},
    {"aten::sinh", "sinh"},       {"aten::sqrt", "sqrt"},   {"aten::tan", "tan"},
    {"aten::tanh", "tanh"},
};

constexpr Row kArithmetic[] = {{"aten::add.Tensor", "add"},
                               {"aten::div.Tensor", "divide"},
                               {"aten::mul.Tensor", "mul"},
                               {"aten::sub.Tensor", "sub"}};

constexpr Row kBinary[] = {
    {"aten::bitwise_and.Tensor", "bitwise_and", kIntegers},
    {"aten::bitwise_or.Tensor", "bitwise_or", kIntegers},
    {"aten::bitwise_xor.Tensor", "bitwise_xor", kIntegers},
    {"aten::fmod.Tensor", "modulo", kFloats},
    {"aten::logical_and", "and"},
    {"aten::logical_or", "or"},
    {"aten::logical_xor", "xor"},
    {"aten::maximum", "maximum"},
    {"aten::minimum", "minimum"},
    {"aten::pow.Tensor_Tensor", "pow", kFloats},
};

Tensor compare(std::string_view name, Tensor a, Tensor b) {
  return elementwise(name, {a, b}, DType::Bool);
}

/// The optimiser merges the constants in `x * a / b` and `x + a - b`. This keeps it from that where
/// the last bit counts, and where a large term is there to round `x`.
Tensor arithmetic(std::string_view name, Tensor a, Tensor b) {
  const Tensor y = elementwise(name, {a, b});
  const Tensor fixed = is_constant(a) ? a : b;
  if (!is_floating(y.dtype()) || !is_constant(fixed)) return y;
  const bool rounds =
      is_one_of(name, "add sub") && std::fabs(known_value(fixed).value_or(0)) >= 0x1p10;
  if (!rounds && !current_demand().reaches_jump) return y;
  return elementwise("maximum", {y, cast(-INFINITY, y.dtype())});
}

Tensor at_most(Tensor a, Tensor b) {
  const bool may_be_nan =
      is_floating(a.dtype()) && (facts_of(a).may_be_nan || facts_of(b).may_be_nan);
  return may_be_nan ? (a < b) | (a == b) : !(b < a);
}

/// The runtime crashes at a divisor of zero.
Tensor divide_integers(std::string_view name, Tensor a, Tensor b) {
  if (const Facts facts = facts_of(b); facts.low <= 0 && facts.high >= 0) {
    const Tensor is_zero = b == 0;
    guard(
        !any(expand(is_zero, broadcast_shape({a, b})), axis_range(0, std::max(a.rank(), b.rank()))),
        "no integer is divided by zero");
    b = b + cast(is_zero, b.dtype());
  }
  const Tensor remainder = elementwise("modulo", {a, b});
  // Its optimiser would merge a plain `divide` with a product, as if neither rounded.
  return name == "modulo" ? remainder : elementwise(name, {a - remainder, b});
}

/// The runtime's own floor gives NaN for infinity.
Tensor round_down(Tensor x) {
  const Tensor nearest = round(x);
  return nearest - cast(nearest > x, x.dtype());
}

/// The runtime's cast saturates, where PyTorch's keeps the low bits.
Tensor convert(Tensor x, DType dtype) {
  if (!is_integer(dtype) || holds_every_value(dtype, x.dtype())) return saturated(x, dtype);
  const Facts facts = facts_of(x);
  // Its optimiser drops a cast to an integer that is cast back, and so the rounding.
  if (is_floating(x.dtype()) && !facts.is_whole) x = x - fmod(x, 1);
  const auto [low, high] = std::pair(integer_min(dtype), integer_max(dtype));
  // A float that does not fit has no defined result, but wraps around in bytes.
  if ((facts.low >= static_cast<double>(low) && facts.high <= static_cast<double>(high)) ||
      (is_floating(x.dtype()) && info(dtype).bytes >= 4))
    return saturated(x, dtype);
  require(dtype != DType::UInt64 && x.dtype() != DType::UInt64,
          "Core AI's casts of uint64 do not wrap around");
  const DType wide = info(dtype).bytes < 4 && x.dtype() == DType::Int32 ? x.dtype() : DType::Int64;
  const auto with = [wide](std::string_view name, Tensor y, int64_t number) {
    return number == 0 ? y : elementwise(name, {y, constant(Ints{number}, {}, wide)});
  };
  const Tensor bits = with("bitwise_and", with("sub", saturated(x, wide), low), high - low);
  return saturated(with("add", bits, low), dtype);
}

}  // namespace

void add_pointwise_rules(RuleSet& rules) {
  for (const Row& row : kUnary)
    rules.add(row.op, [&row](Tensor x) { return Op(row.name, {x}).like(x); });
  for (const Row& row : kBinary) {
    const auto lower = [&row](Tensor a, Tensor b) { return elementwise(row.name, {a, b}); };
    rules.add(row.op, lower).only(row.dtypes);
  }
  for (const Row& row : kArithmetic)
    rules.add(row.op, [&row](Tensor a, Tensor b) { return arithmetic(row.name, a, b); });
  rules.add("aten::eq.Tensor", [](Tensor a, Tensor b) { return compare("equal", a, b); });
  rules.add("aten::lt.Tensor", [](Tensor a, Tensor b) { return compare("greater", b, a); });
  rules.add("aten::le.Tensor", at_most);
  rules.add("aten::isnan", [](Tensor x) { return compare("not_equal", x, x); });
  rules.add("aten::isinf", [](Tensor x) { return abs(x) == INFINITY; });
  rules.add("aten::neg", [](Tensor x) {
    return is_floating(x.dtype()) ? elementwise("mul", {x, cast(-1, x.dtype())})
                                  : elementwise("sub", {cast(0, x.dtype()), x});
  });
  rules.add("aten::reciprocal", [](Tensor x) {
    return elementwise("divide", {cast(1, x.dtype()), x});
  });
  rules.add("aten::relu", [](Tensor x) {
    return may_broadcast_to_nothing(x.shape()) ? maximum(x, 0) : Op("relu", {x}).like(x);
  });
  rules.add("aten::floor", round_down);
  rules.add("aten::ceil", [](Tensor x) { return -floor(-x); });
  rules.add("aten::gelu", [](Tensor x, std::string_view approximate) -> MaybeTensor {
    if (facts_of(x).is_fixed) return {};  // The optimiser crashes where it would fold this.
    return Op("gelu", {x}).with(approximate).like(x);
  });
  const auto quotient = [](Tensor a, Tensor b, std::string_view rounding) {
    require(rounding == "trunc", "only rounding toward zero is a primitive");
    return divide_integers("floor_divide", a, b);
  };
  rules.add("aten::div.Tensor_mode", quotient).only(kIntegers, "self other");
  rules.add("aten::fmod.Tensor", [](Tensor a, Tensor b) { return divide_integers("modulo", a, b); })
      .only(kIntegers);
  rules.add("aten::where.self", [](Tensor condition, Tensor a, Tensor b) {
    return elementwise("where", {condition, a, b});
  });
  rules.add("aten::_to_copy", convert);
  add_narrowing_rules(rules);
  rules.add(accelerators::kWiden, [](Tensor x) { return saturated(x, DType::Int64); });
}

}  // namespace pt2c::coreai
