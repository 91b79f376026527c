#include <limits>
#include "devices/accelerators/table.h"
#include "formats/litert/op.h"
#include "lowering/narrowing.h"
#include "ops/special/numerics.h"

namespace pt2c::litert {
namespace {

struct Row {
  std::string_view op;
  std::string_view builtin;
  DTypeSet dtypes = kAllDTypes;
};

constexpr Row kUnary[] = {
    {"aten::abs", "ABS", kFloats}, {"aten::ceil", "CEIL"},
    {"aten::floor", "FLOOR"},      {"aten::logical_not", "LOGICAL_NOT"},
    {"aten::neg", "NEG"},          {"aten::round", "ROUND"},
    {"aten::tanh", "TANH"},
};

constexpr Row kBinary[] = {
    {"aten::add.Tensor", "ADD"},
    {"aten::div.Tensor", "DIV"},
    {"aten::logical_and", "LOGICAL_AND"},
    {"aten::logical_or", "LOGICAL_OR"},
    {"aten::maximum", "MAXIMUM", kIntegers},
    {"aten::minimum", "MINIMUM", kIntegers},
    {"aten::mul.Tensor", "MUL"},
    {"aten::sub.Tensor", "SUB"},
};

constexpr Row kComparisons[] = {{"aten::eq.Tensor", "EQUAL"},
                                {"aten::le.Tensor", "LESS_EQUAL"},
                                {"aten::logical_xor", "NOT_EQUAL"},
                                {"aten::lt.Tensor", "LESS"}};

Op binary(std::string_view builtin, Tensor a, Tensor b) {
  // Only in these does the GPU read one tensor twice.
  if (a.is(b) && builtin != "ADD" && builtin != "MUL" && !is_constant(a) && a.rank() > 0 &&
      static_sizes(a.shape()))
    b = reshaping(a, a.shape()).like(a);
  constexpr std::pair<std::string_view, int> kBeyondFourAxes[] = {
      {"DIV", 2}, {"MAXIMUM", 3}, {"MINIMUM", 3}, {"SUB", 3}};
  Op op(builtin, {kept_narrow(a), kept_narrow(b)});
  for (const auto& [name, version] : kBeyondFourAxes) {
    if (name == builtin && std::max(a.rank(), b.rank()) > 4) op.since(version);
  }
  return op;
}

Tensor compare(std::string_view builtin, Tensor a, Tensor b) {
  return binary(builtin, a, b).yielding(DType::Bool).shaped(broadcast_shape({a, b}));
}

Tensor float_extreme(std::string_view builtin, Tensor a, Tensor b) {
  Tensor y = binary(builtin, a, b).result();
  for (const Tensor x : {a, b}) {
    if (!known_value(x) || std::isnan(*known_value(x))) y = y + nan_of(x);
  }
  return y;
}

/// XNNPACK's gives 0 for NaN. Of two operands, a maximum keeps the NaN of the second.
Tensor exponential(Tensor x) { return Op("MAXIMUM", {Op("EXP", {x}).result(), x}).result(); }

/// XNNPACK's is off in the last bit, and overflows for the largest floats.
Tensor square_root(Tensor x) {
  if (needs_exact_result(x)) return on_own_kernel("SQRT", x);
  return facts_of(x).may_be_huge ? Op("SQRT", {x * 0.25}).like(x) * 2 : Op("SQRT", {x}).like(x);
}

/// XNNPACK's is wrong beyond 2**127, and gives a number for infinity and for NaN.
Tensor logarithm(Tensor x) {
  constexpr double kLargest = 0x1p120;
  const auto of = [](Tensor y) { return Op("LOG", {y}).like(y); };
  const auto excess = [](Tensor y) { return Op("RELU", {y}).like(y); };
  const Tensor unless_finite = excess(x - std::numeric_limits<float>::max());
  if (!facts_of(x).may_be_huge) return of(x) + unless_finite;
  const Tensor capped = binary("MINIMUM", x, cast(kLargest, x.dtype())).like(x);
  return of(capped) + of(excess(x * (1 / kLargest) - 1) + 1) + unless_finite;
}

/// Near 1, XNNPACK's logarithm has an absolute error that is all there is to a small result.
Tensor log_of_one_plus(Tensor x) {
  const Tensor series = x * polynomial(x, {1, -1.0 / 2, 1.0 / 3, -1.0 / 4, 1.0 / 5, -1.0 / 6});
  return where(abs(x) < 0.0625, series, log(x + 1));
}

/// XNNPACK's lose all digits of an angle beyond 1e9. No layer gives one, and no position.
Tensor periodic(std::string_view builtin, Tensor x) {
  return facts_of(x).may_be_huge ? on_own_kernel(builtin, x) : Op(builtin, {x}).like(x);
}

Tensor power(Tensor base, Tensor exponent) {
  if (exponent.rank() == 0 && is_exactly(exponent, 2)) return base * base;
  if (exponent.rank() == 0 && is_exactly(exponent, 3) && !is_half(base.dtype()))
    return base * base * base;
  // The GPU takes a constant base for the exponent.
  if (is_constant(base) && !is_constant(exponent) && static_sizes(exponent.shape()))
    base = base + nan_of(exponent);
  return Op("POW", {base, exponent}).result();
}

Tensor divide_integers(Tensor a, Tensor b, std::string_view rounding) {
  require(rounding == "trunc", "DIV rounds integers toward zero");
  if (a.dtype() != DType::Int64) return binary("DIV", a, b).result();
  // It has no kernel for int64. Each quotient of floats gives 21 more bits.
  const Tensor multiple = a - fmod(a, b);
  Tensor quotient = 0;
  for (int step = 0; step < 3; ++step)
    quotient = cast(round((multiple - b * quotient) / b), DType::Int64) + quotient;
  return quotient;
}

Tensor remainder_toward_zero(Tensor a, Tensor b) {
  if (is_integer(a.dtype())) {
    const Tensor floored = Op("FLOOR_MOD", {a, b}).result();
    return where((floored != 0) & ((a < 0) ^ (b < 0)), floored - b, floored);
  }
  const Tensor magnitude = Op("FLOOR_MOD", {abs(a), abs(b)}).result();
  return where(a < 0, -magnitude, magnitude);
}

Tensor choose(Tensor condition, Tensor a, Tensor b) {
  const Shape shape = result_types()[0].shape;
  if (a.is(b)) return expand(a, shape);
  // The GPU broadcasts only a constant number.
  for (Tensor* branch : {&a, &b}) {
    const bool is_number = is_constant(*branch) && branch->numel().is(1);
    if (shape.size() <= 4 && static_sizes(shape))
      *branch = is_number ? reshape(*branch, {}) : expand(*branch, shape);
  }
  if (a.rank() + b.rank() == 0) condition = expand(condition, shape);
  const DType dtype =
      is_half(a.dtype()) ? DType::Float32 : accelerators::dtype_for_device("SELECT_V2", {a, b});
  // A product of integers is as good where a device chooses only among floats.
  if (dtype == DType::Int32 && !accelerators::device_has("SELECT_V2", dtype))
    return b + cast(condition, dtype) * (a - b);
  if (dtype == DType::Float64) {
    // It has no kernel, but its bits can be chosen.
    const auto as = [](Tensor x, DType other) {
      return Op("BITCAST", {x}).yielding(other).like(x);
    };
    return as(where(condition, as(a, DType::Int64), as(b, DType::Int64)), dtype);
  }
  const Op op("SELECT_V2", {condition, cast(a, dtype), cast(b, dtype)});
  require(dtype != DType::UInt16 && dtype != DType::UInt32 && dtype != DType::UInt64,
          "LiteRT does not choose among wide unsigned integers");
  return cast(op.outputs({{dtype, result_types()[0].shape}})[0], a.dtype());
}

Tensor convert(Tensor x, DType dtype) {
  // It would saturate, where PyTorch wraps around.
  if (is_floating(x.dtype()) && is_integer(dtype) && info(dtype).bytes < 4)
    return cast(cast(x, DType::Int32), dtype);
  // A Python float may become a size, for which its last digits count.
  if (x.dtype() == DType::Float64 && dtype == DType::Int64 && x.rank() == 0 &&
      narrows_inner_float64())
    require_narrowing("LiteRT computes no Python float in float64");
  require(dtype != DType::UInt64, "LiteRT does not cast to uint64");
  constexpr std::pair<DType, int> kVersions[] = {{DType::UInt32, 2},  {DType::Int8, 3},
                                                 {DType::UInt16, 4},  {DType::Float16, 5},
                                                 {DType::Float64, 5}, {DType::BFloat16, 7}};
  Op op("CAST", {x});
  for (const auto& [each, version] : kVersions) {
    if (each == dtype || each == x.dtype()) op.since(version);
  }
  return op.yielding(dtype).result();
}

/// From the normal distribution's function, which GELU multiplies its operand by.
Tensor error_function(Tensor x) {
  const Tensor square = x * x;
  const Tensor central =
      x * polynomial(square, {1, -1.0 / 3, 0.1, -1.0 / 42, 1.0 / 216}) * M_2_SQRTPI;
  const Tensor z = clamp(x, -5, 5) * M_SQRT2;
  return where(square < 0.0625, central, Op("GELU", {z}).like(x) / z * 2 - 1);
}

Tensor arctangent(Tensor y, Tensor x) {
  const Shape shape = broadcast_shape({y, x});
  return Op("ATAN2", {expand(y, shape), expand(x, shape)}).shaped(shape);
}

}  // namespace

void add_pointwise_rules(RuleSet& rules) {
  for (const Row& row : kUnary)
    rules.add(row.op, [&row](Tensor x) { return Op(row.builtin, {x}).result(); }).only(row.dtypes);
  for (const Row& row : kBinary) {
    const auto lower = [&row](Tensor a, Tensor b) { return binary(row.builtin, a, b).result(); };
    rules.add(row.op, lower).only(row.dtypes);
  }
  for (const Row& row : kComparisons)
    rules.add(row.op, [&row](Tensor a, Tensor b) { return compare(row.builtin, a, b); });
  rules.add("aten::abs", [](Tensor x) { return maximum(x, -x); }).only(kIntegers);
  // The GPU does not compare a tensor with itself.
  rules.add("aten::isnan", [](Tensor x) { return !(x <= INFINITY); });
  rules.add("aten::isinf", [](Tensor x) { return abs(x) == INFINITY; });
  rules.add("aten::reciprocal", [](Tensor x) { return 1 / x; });
  rules.add("aten::maximum", [](Tensor a, Tensor b) { return float_extreme("MAXIMUM", a, b); })
      .only(kFloats);
  rules.add("aten::minimum", [](Tensor a, Tensor b) { return float_extreme("MINIMUM", a, b); })
      .only(kFloats);
  rules.add("aten::exp", exponential);
  rules.add("aten::sqrt", square_root, Promote::Halves);
  rules.add("aten::log", logarithm, Promote::Halves);
  rules.add("aten::log1p", log_of_one_plus, Promote::OpMath)
      .only(kAllDTypes - DTypeSet{DType::Float64});
  rules.add("aten::sin", [](Tensor x) { return periodic("SIN", x); });
  rules.add("aten::cos", [](Tensor x) { return periodic("COS", x); });
  rules.add("aten::pow.Tensor_Tensor", power).only(kFloats);
  rules.add("aten::div.Tensor_mode", divide_integers).only(kIntegers, "self other");
  rules.add("aten::fmod.Tensor", remainder_toward_zero);
  rules.add("aten::where.self", choose);
  rules.add("aten::_to_copy", convert);
  rules.add(accelerators::kWiden, [](Tensor x) { return convert(x, DType::Int64); });
  rules.add("aten::erf", error_function, Promote::Halves);
  rules.add(
      "aten::tan", [](Tensor x) { return sin(x) / cos(x); }, Promote::Halves);
  rules.add("aten::atan", [](Tensor x) { return arctangent(x, cast(1, x.dtype())); });
  rules.add("aten::atan2", arctangent, Promote::OpMath);
}

}  // namespace pt2c::litert
