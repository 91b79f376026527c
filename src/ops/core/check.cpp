#include "ops/core/check.h"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <span>

#include "base/checked.h"
#include "base/text.h"
#include "ir/builder.h"
#include "ops/ops.h"
#include "sym/substitution.h"

namespace pt2c {
namespace {

/// Whether the symbol is an input's, whose range is checked, or one that a rule gave its range.
bool has_proved_range(const Atom& symbol) {
  const bool is_fresh = symbol.name.starts_with('n') && parse_integer(symbol.name.substr(1));
  return is_fresh || !symbol.place.empty();
}

Tensors assert_true(Tensor condition, std::optional<std::string_view> message) {
  // Export ends the text with the name of a node, which tells the user nothing.
  const std::string_view text = before(message.value_or(""), " on node '");
  check(condition, text.empty() ? "an assertion of the model" : text);
  return {};
}

Tensors assert_within(Scalar size, std::optional<int64_t> min, std::optional<int64_t> max) {
  const std::string name = size.type().size ? to_string(*size.type().size) : "a size";
  if (min) check(compared(size, *min, std::greater_equal()), fmt::format("{} >= {}", name, *min));
  if (max) check(compared(size, *max, std::less_equal()), fmt::format("{} <= {}", name, *max));
  return {};
}

Tensor have_one_shape(const Tensors& inputs) {
  Tensor is_same = cast(Tensor(true), DType::Bool);
  for (const int64_t axis : axis_range(0, inputs[0].rank())) {
    for (const Tensor x : std::span(inputs).subspan(1))
      is_same = is_same & (measure(x, axis) == measure(inputs[0], axis));
  }
  return is_same;
}

}  // namespace

void check(Tensor condition, std::string_view message) {
  condition = cast(reshape(condition, {}), DType::Bool);
  if (is_exactly(condition, 1)) return;
  primitive_many(kCheck, {condition, Builder::current().context().intern(printable(message))}, {});
}

Tensor measure(Tensor input, int64_t axis) {
  return primitive(kMeasure, {input, axis}, {DType::Int64});
}

Tensor has_nan(Tensor x) {
  if (x.numel().is(0)) return cast(Tensor(false), DType::Bool);
  return x.rank() == 0 ? isnan(x) : primitive(kHasNan, {x}, {DType::Bool});
}

Interval unassumed_difference(Dim a, Dim b) {
  DimPool pool;
  Substitution unassumed([&](const Atom& symbol) {
    const SymbolSource* source = Builder::current().source_of(symbol);
    if (source != nullptr && !source->value) return unassumed.of(source->expression);
    // An input's sizes may be 0 and 1, though their ranges start above.
    if (has_proved_range(symbol))
      return pool.symbol(symbol.name, {std::min<int64_t>(symbol.range.min, 0), symbol.range.max});
    const bool is_axis = source != nullptr && source->axis;
    return pool.symbol(symbol.name, is_axis ? Interval{.min = 0} : Interval{});
  });
  try {
    return (unassumed.of(a) - unassumed.of(b)).range();
  } catch (const SizeError&) {
    return {};  // It overflows.
  }
}

bool may_be_zero(Dim size) {
  return size.is_static() ? size.is(0) : unassumed_difference(size, 0).min <= 0;
}

void add_core_check_rules(RuleSet& rules) {
  for (const std::string_view op :
       {"aten::_assert_async", "aten::_assert_async.msg", "aten::_assert_scalar"}) {
    rules.define(op, assert_true);
  }
  rules.define(kCheck, [](Tensor condition, std::string_view message) {
    check(condition, message);
    return Tensors();
  });
  rules.define(kMeasure, measure);
  rules.add(kHaveOneShape, have_one_shape);
  rules.add(kHasNan, [](Tensor x) { return any(isnan(x), axis_range(0, x.rank())); });
  rules.define("aten::sym_constrain_range", assert_within);
  rules.define("aten::sym_constrain_range_for_size",
               [](Scalar size, std::optional<int64_t> min, std::optional<int64_t> max) {
                 return assert_within(size, min.value_or(0), max);
               });
  // The recorded types say all that it does.
  rules.define("aten::_assert_tensor_metadata", [] { return Tensors(); }).arity.reset();
}

}  // namespace pt2c
