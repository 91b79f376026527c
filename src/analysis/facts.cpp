#include "analysis/facts.h"

#include <algorithm>
#include <array>
#include <unordered_map>

#include "analysis/operator_roles.h"
#include "base/element.h"
#include "base/text.h"
#include "ir/builder.h"
#include "ops/core/check.h"
#include "ops/fused.h"

namespace pt2c {
namespace {

Facts of_number(double value) {
  if (std::isnan(value)) return {};
  return {value,
          value,
          value == std::trunc(value),
          false,
          value == 0 && std::signbit(value),
          std::fabs(value) >= Facts::kLeastHuge};
}

/// For a tensor or a Python scalar.
Facts of(const Arg& arg) {
  if (arg.value()) return facts_of(Tensor(arg.value()));
  if (!arg.is_number() || arg.is(Arg::Kind::Complex)) return {};
  if (arg.dim().is_static()) return of_number(arg.real());
  const auto [low, high] = unassumed_difference(arg.dim(), 0);
  return {static_cast<double>(low), static_cast<double>(high), true, false, false, false};
}

/// Each element is one of `a` or one of `b`.
Facts either(const Facts& a, const Facts& b) {
  return {std::min(a.low, b.low),
          std::max(a.high, b.high),
          a.is_whole && b.is_whole,
          a.may_be_nan || b.may_be_nan,
          a.may_be_negative_zero || b.may_be_negative_zero,
          a.may_be_huge || b.may_be_huge,
          a.is_rounded || b.is_rounded};
}

/// Of all operands that have the dtype of the result, and so are no indices or conditions.
Facts of_operands(const Args& args, DType dtype) {
  std::optional<Facts> all;
  for_each_value(args, [&](ValueId id) {
    const Tensor x(id);
    if (x.dtype() == dtype) all = either(all.value_or(facts_of(x)), facts_of(x));
  });
  return all.value_or(Facts());
}

/// A result that is computed from these operands, with nothing known of its range.
Facts computed_from(const Facts& operands) {
  return {.may_be_huge = operands.may_be_huge, .is_rounded = operands.is_rounded};
}

/// The bounds that hold in any dtype, where a tiny number may become 0.
Facts after_rounding(Facts facts) {
  // Of a bfloat16.
  constexpr double kRounding = 0x1p-7;
  constexpr double kTiny = 0x1p-14;
  if (facts.is_whole && facts.largest_magnitude() <= 1 / kRounding) return facts;
  const auto lowered = [](double low) {
    return low >= 0 && low < kTiny ? 0 : low * (low < 0 ? 1 + kRounding : 1 - kRounding);
  };
  facts.low = lowered(facts.low);
  facts.high = -lowered(-facts.high);
  return facts;
}

/// Arithmetic whose exact results lie among `corners`. Infinities may meet and give NaN.
Facts arithmetic(const Facts& a, const Facts& b, std::initializer_list<double> corners) {
  Facts facts = either(a, b);
  facts.may_be_nan |= std::isinf(a.largest_magnitude()) || std::isinf(b.largest_magnitude());
  facts.may_be_negative_zero = true;
  facts.low = INFINITY;
  facts.high = -INFINITY;
  for (const double corner : corners) {
    // Such is 0 times an infinite bound, which the other corners have.
    facts.low = std::min(facts.low, std::isnan(corner) ? 0 : corner);
    facts.high = std::max(facts.high, std::isnan(corner) ? 0 : corner);
  }
  return after_rounding(facts);
}

Facts negated(Facts facts) {
  facts.low = -std::exchange(facts.high, -facts.low);
  facts.may_be_negative_zero = true;
  return facts;
}

Facts added(const Facts& a, const Facts& b) {
  if (std::isnan(a.low + b.low) || std::isnan(a.high + b.high)) return {};
  Facts facts = arithmetic(a, b, {a.low + b.low, a.high + b.high});
  facts.may_be_negative_zero = a.may_be_negative_zero && b.may_be_negative_zero;
  return facts;
}

Facts multiplied(const Facts& a, const Facts& b) {
  return arithmetic(a, b, {a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high});
}

Facts not_negative(Facts facts) {
  facts.low = std::max(facts.low, 0.0);
  return facts;
}

Facts maximum_of(const Facts& a, const Facts& b) {
  Facts facts = either(a, b);
  facts.low = std::max(a.low, b.low);
  return facts;
}

Facts minimum_of(const Facts& a, const Facts& b) {
  Facts facts = either(a, b);
  facts.high = std::min(a.high, b.high);
  return facts;
}

Facts clamped(Facts facts, const Arg& low, const Arg& high) {
  if (!low.is_none()) facts = maximum_of(facts, of(low));
  return high.is_none() ? facts : minimum_of(facts, of(high));
}

/// A function that is not exact, and whose results lie between these.
Facts bounded(const Facts& operand, double low, double high) {
  return {low, high, false, operand.may_be_nan, low < 0, false, true};
}

Facts selected(const Args& args) {
  Facts facts = either(of(args[1]), of(args[2]));
  const auto source = [&](const Arg& branch) {
    const Facts its = of(branch);
    return !its.may_be_nan ? ValueId() : its.nan_source ? its.nan_source : branch.value();
  };
  const auto [first, second] = std::pair(source(args[1]), source(args[2]));
  if (!first || !second || first == second) facts.nan_source = first ? first : second;
  return facts;
}

Facts quotient(const Facts& a, const Facts& b) {
  Facts facts = computed_from(either(a, b));
  facts.may_be_huge = a.may_be_huge || (b.low <= 0 && b.high >= 0);
  return a.low >= 0 && b.low > 0 ? not_negative(facts) : facts;
}

Facts power(const Facts& base, const Facts& exponent) {
  if (exponent.low == 2 && exponent.high == 2) return not_negative(multiplied(base, base));
  Facts facts = computed_from(either(base, exponent));
  facts.may_be_huge |= exponent.low < 0 || exponent.high > 4;
  return facts;
}

/// The sum of up to all of the elements of the first operand.
Facts summed(const Args& args) {
  const Tensor x(args[0].value());
  const auto count = static_cast<double>(x.numel().range().max);
  return multiplied(facts_of(x), {0, count, true, false, false, false});
}

Facts converted(const Args& args, DType dtype) {
  const DType from = Tensor(args[0].value()).dtype();
  if (is_bool(dtype) || is_complex(from)) return {};
  Facts facts = of(args[0]);
  facts.nan_source = {};
  if (holds_every_value(dtype, from)) return facts;
  if (is_floating(dtype)) {
    return is_float8(dtype) ? Facts() : after_rounding(facts);
  }
  // NaN becomes any integer.
  return facts.may_be_nan ? Facts() : Facts{std::trunc(facts.low), std::trunc(facts.high)};
}

using Transfer = Facts (*)(const Args& args, DType dtype);

Facts positions(const Args& /*args*/, DType dtype) {
  return is_integer(dtype) ? Facts{0} : Facts();
}

Facts whole(const Args& args, DType /*dtype*/) {
  Facts facts = of(args[0]);
  return {std::floor(facts.low), std::ceil(facts.high), true, facts.may_be_nan, true,
          facts.may_be_huge};
}

/// For the primitives, and for the operators that targets keep whole, with their own arguments.
const std::unordered_map<std::string_view, Transfer>& transfers() {
  using A = const Args&;
  static const std::unordered_map<std::string_view, Transfer> kTransfers{
      {"aten::add.Tensor", [](A a, DType) { return added(of(a[0]), of(a[1])); }},
      {"aten::sub.Tensor", [](A a, DType) { return added(of(a[0]), negated(of(a[1]))); }},
      {"aten::mul.Tensor",
       [](A a, DType) {
         return a[0] == a[1] ? power(of(a[0]), {2, 2}) : multiplied(of(a[0]), of(a[1]));
       }},
      {"aten::div.Tensor", [](A a, DType) { return quotient(of(a[0]), of(a[1])); }},
      {"aten::div.Tensor_mode",
       [](A a, DType dtype) {
         const Facts divisor = of(a[1]);
         if (!is_integer(dtype) || divisor.low < 1) return Facts();
         return Facts{std::min(std::trunc(of(a[0]).low / divisor.low), 0.0),
                      std::max(std::trunc(of(a[0]).high / divisor.low), 0.0)};
       }},
      {"aten::reciprocal", [](A a, DType) { return quotient(of_number(1), of(a[0])); }},
      {"aten::pow.Tensor_Tensor", [](A a, DType) { return power(of(a[0]), of(a[1])); }},
      {"aten::sqrt",
       [](A a, DType) {
         Facts facts = computed_from(of(a[0]));
         facts.low = std::sqrt(std::max(of(a[0]).low, 0.0)) / 2;
         return facts;
       }},
      {"aten::neg", [](A a, DType) { return negated(of(a[0])); }},
      {"aten::abs",
       [](A a, DType dtype) {
         Facts facts = either(of(a[0]), negated(of(a[0])));
         facts.may_be_negative_zero = false;
         // The lowest integer has no opposite.
         return is_floating(dtype) ? not_negative(facts) : facts;
       }},
      {"aten::maximum", [](A a, DType) { return maximum_of(of(a[0]), of(a[1])); }},
      {"aten::minimum", [](A a, DType) { return minimum_of(of(a[0]), of(a[1])); }},
      {"aten::relu", [](A a, DType) { return clamped(of(a[0]), 0, {}); }},
      {"aten::clamp", [](A a, DType) { return clamped(of(a[0]), a[1], a[2]); }},
      {"aten::hardtanh", [](A a, DType) { return clamped(of(a[0]), a[1], a[2]); }},
      {"aten::where.self", [](A a, DType) { return selected(a); }},
      {"aten::constant_pad_nd", [](A a, DType) { return either(of(a[0]), of(a[2])); }},
      {"aten::_to_copy", converted},
      {"aten::sum.dim_IntList", [](A a, DType) { return summed(a); }},
      {"aten::cumsum", [](A a, DType) { return summed(a); }},
      {"aten::mean.dim", [](A a, DType) { return quotient(of(a[0]), of_number(1)); }},
      {"aten::floor", whole},
      {"aten::ceil", whole},
      {"aten::round", whole},
      {"aten::exp",
       [](A a, DType) {
         Facts facts = bounded(of(a[0]), 0, 2 * std::exp(of(a[0]).high));
         facts.may_be_huge = true;
         return facts;
       }},
      {"aten::sigmoid", [](A a, DType) { return bounded(of(a[0]), 0, 2); }},
      {"aten::tanh", [](A a, DType) { return bounded(of(a[0]), -2, 2); }},
      {"aten::_softmax", [](A, DType) { return bounded({}, 0, 2); }},
      {"aten::arange.start_step",
       [](A a, DType) {
         return of(a[2]).low > 0 ? Facts{of(a[0]).low, of(a[1]).high} : Facts();
       }},
      {"pt2c::size", [](A a, DType) { return of(a[0]); }},
      {"aten::sym_size.int", positions},
      {"aten::argmax", positions},
      {"aten::argmin", positions},
      {"aten::nonzero", positions},
  };
  return kTransfers;
}

Facts of_layer(std::string_view op, const Args& args, DType dtype) {
  const bool has_bias = is_one_of(op, "aten::linear aten::convolution pt2c::grouped_linear");
  const Arg& bias = has_bias                                     ? args[2]
                    : is_one_of(op, "aten::addmm aten::baddbmm") ? args[0]
                                                                 : Arg();
  // With whole numbers for weights, it may be there to count.
  bool is_rounded = of_operands(args, dtype).is_rounded;
  for_each_value(args, [&](ValueId id) {
    is_rounded = is_rounded || (is_constant(Tensor(id)) && !facts_of(Tensor(id)).is_whole);
  });
  const bool is_read =
      bias.value() && (!is_constant(Tensor(bias.value())) || std::isfinite(of(bias).low) ||
                       std::isfinite(of(bias).high));
  return {.may_be_huge = is_read && of(bias).may_be_huge, .is_rounded = is_rounded};
}

Facts transfer(const Operator& op, const Args& args, DType dtype) {
  if (const auto found = transfers().find(op.name); found != transfers().end())
    return found->second(args, dtype);
  if (op.name == kFused) {
    const FusedCall call = FusedCall::from(op.name, args);
    if (call.quantizer) return {};
    const Operator& inner = Builder::current().context().operator_named(call.op);
    const auto bound = [](double value) { return std::isinf(value) ? Arg() : Arg(value); };
    return clamped(transfer(inner, call.args, dtype), bound(call.low), bound(call.high));
  }
  if (op.name.starts_with("quantized_decomposed::dequantize_") || op.name == "pt2c::grouped_rows")
    return {.may_be_negative_zero = !op.name.starts_with("quantized"), .may_be_huge = false};
  if (op.name == kFakeQuantizeDynamically) return computed_from(of(args[0]));
  // The definition of each of these leaves no Python scalar among the elements that it picks.
  constexpr std::string_view kOnlyPick =
      "aten::view aten::permute aten::expand aten::slice.Tensor aten::select.int aten::cat "
      "aten::index_select aten::gather aten::index.Tensor aten::split_with_sizes aten::amax "
      "aten::amin aten::slice_scatter aten::flip aten::upsample_nearest2d.vec aten::max_pool2d";
  switch (role_of(op)) {
    case Role::Picks:
      if (is_one_of(op.name, kOnlyPick)) return of_operands(args, dtype);
      [[fallthrough]];
    case Role::Arithmetic:
      return is_floating(dtype) ? computed_from(of_operands(args, dtype)) : Facts();
    case Role::Activation: return {.may_be_huge = of(args[0]).may_be_huge, .is_rounded = true};
    case Role::Normalises: return {.may_be_huge = false, .is_rounded = true};
    case Role::Layer: return of_layer(op.name, args, dtype);
    default: return {};
  }
}

/// Both hold.
void narrow(Facts& known, const Facts& more) {
  known.low = std::max(known.low, more.low);
  known.high = std::min(known.high, more.high);
  known.is_whole |= more.is_whole;
  known.may_be_nan &= more.may_be_nan;
  known.may_be_negative_zero &= more.may_be_negative_zero && known.low <= 0 && known.high >= 0;
  known.may_be_huge &= more.may_be_huge && known.largest_magnitude() >= Facts::kLeastHuge;
  known.is_rounded |= more.is_rounded;
  known.is_fixed |= more.is_fixed;
  if (!known.nan_source) known.nan_source = more.nan_source;
}

void add_facts(const Facts& facts, Tensor x) {
  Facts known = facts_of(x);
  narrow(known, facts);
  Builder::current().graph()[x.id()].facts = known;
}

}  // namespace

void infer_facts(const Operator& op, const Args& args, Tensor result) {
  if (is_constant(result)) return;
  const DType dtype = result.dtype();
  Facts facts = is_complex(dtype) || is_bool(dtype) ? Facts() : transfer(op, args, dtype);
  if (is_integer(dtype)) {
    const bool may_wrap = facts.low < static_cast<double>(integer_min(dtype)) ||
                          facts.high > static_cast<double>(integer_max(dtype));
    // No size or position comes near the end of int64.
    if (may_wrap && (dtype != DType::Int64 || facts.low < 0)) facts = {};
    facts.is_rounded = false;
  } else if (is_floating(dtype) && facts.largest_magnitude() > float_limits(dtype).largest) {
    facts.low = facts.low < 0 ? -INFINITY : 0;
    facts.high = facts.high > 0 ? INFINITY : 0;
  }
  facts.is_fixed = true;
  for_each_value(args, [&](ValueId id) { facts.is_fixed &= facts_of(Tensor(id)).is_fixed; });
  add_facts(facts, result);
}

void import_facts(Facts facts, Tensor x) {
  facts.nan_source = {};
  std::optional<Facts>& known = Builder::current().graph()[x.id()].facts;
  known ? add_facts(facts, x) : void(known = facts);
}

bool may_create_nan(const Operator& op, const Args& args) {
  const auto may_be_zero = [&](size_t i) { return of(args[i]).low <= 0 && of(args[i]).high >= 0; };
  const auto may_be_infinite = [&](size_t i) {
    return of(args[i]).may_be_huge && std::isinf(of(args[i]).largest_magnitude());
  };
  if (op.name == "aten::div.Tensor") return may_be_zero(1);
  if (op.name == "aten::pow.Tensor_Tensor") return of(args[0]).low < 0 && !of(args[1]).is_whole;
  if (is_one_of(op.name, "aten::sqrt aten::log")) return of(args[0]).low < 0;
  if (is_one_of(op.name, "aten::_softmax aten::_log_softmax aten::sin aten::cos"))
    return may_be_infinite(0);
  if (op.name == "aten::sub.Tensor") return may_be_infinite(0) && may_be_infinite(1);
  if (op.name == "aten::mul.Tensor") {
    return (may_be_infinite(0) && may_be_zero(1)) || (may_be_infinite(1) && may_be_zero(0));
  }
  bool has_nan_constant = false;
  for_each_value(args, [&](ValueId id) {
    has_nan_constant = has_nan_constant || std::isnan(known_value(Tensor(id)).value_or(0));
  });
  return has_nan_constant ||
         is_one_of(op.name, "aten::acos aten::acosh aten::asin aten::atanh aten::fmod.Tensor");
}

}  // namespace pt2c
