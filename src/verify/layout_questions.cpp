#include "verify/layout_questions.h"

#include "base/checked.h"
#include "base/text.h"

namespace pt2c {
namespace {

/// PyTorch computes strides from `max(1, size)` in some places, and from `size` in others.
Dim as_if_not_empty(Dim size) {
  Dim total = 0;
  for (const Term& term : terms_of(size)) {
    Dim part = term.coefficient;
    for (const Atom* factor : term.factors) {
      const bool is_floored =
          factor->kind == Atom::Kind::Max && (factor->lhs.is(1) || factor->rhs.is(1));
      part = part * (is_floored ? as_if_not_empty(factor->lhs * factor->rhs)
                                : size.polynomial()->pool->sum({{1, {factor}}}));
    }
    total = total + part;
  }
  return total;
}

/// Whether a size of 1 would make this drop another axis.
bool may_squeeze_more(const Node& node, const Graph& graph) {
  if (!node.op->name.starts_with("aten::squeeze") || node.results.empty() || !node.results[0])
    return false;
  const ValueId operand = node.arg("self").value();
  const Shape& kept = graph.type_of(node.results[0]).shape;
  const bool has_dropped_its_axis =
      operand && node.op->overload() == "dim" && kept.size() < graph.type_of(operand).shape.size();
  return !has_dropped_its_axis && !static_sizes(kept);
}

bool is_plain(Dim size) { return size.is_static() || size.as_symbol() != nullptr; }

}  // namespace

LayoutQuestions::LayoutQuestions(const Graph& graph) {
  bool ranks_may_change = false;
  graph.for_each_node([&](const Node& node) { ranks_may_change |= may_squeeze_more(node, graph); });
  if (ranks_may_change) return;
  for (size_t i = 0; i < graph.value_count(); ++i) {
    const Value& value = graph[ValueId(i)];
    const Shape& sizes = value.type->shape;
    if (static_sizes(sizes)) continue;
    const bool has_strides =
        value.layout != nullptr && value.layout->strides.size() == sizes.size();
    try {
      add(sizes, has_strides ? value.layout->strides : contiguous_strides(sizes));
    } catch (const SizeError&) {
      continue;  // Guards about a tensor this large are checked.
    }
  }
}

void LayoutQuestions::add(const Shape& sizes, const Shape& strides) {
  Dim dense = 1;
  Dim after_inner_axis = 1;
  for (size_t axis = sizes.size(); axis-- > 0;) {
    const Dim size = as_if_not_empty(sizes[axis]);
    const Dim stride = as_if_not_empty(strides[axis]);
    for (const Dim gap : {stride - dense, stride - after_inner_axis}) {
      if (!gap.is_static()) gaps_.insert(gap);
    }
    dense = dense * size;
    after_inner_axis = stride * size;
    for (const Dim extent : {size, dense}) {
      if (!extent.is_static()) extents_.insert(extent);
    }
  }
  if (sizes.size() > 1) element_counts_.insert(dense);
}

bool LayoutQuestions::is_extent_times(Dim multiple, Dim unit) const {
  if (unit.is(0)) return false;
  const Dim extent = multiple / unit;
  return extents_.contains(extent) && (extent * unit).is(multiple);
}

bool LayoutQuestions::include(const GuardExpression& guard) const {
  const auto* test = std::get_if<GuardExpression::Call>(&guard.value);
  if (test == nullptr || !is_one_of(test->op, "operator.ne operator.ge")) return false;
  const auto* left = std::get_if<Dim>(&test->operands[0].value);
  const auto* right = std::get_if<Dim>(&test->operands[1].value);
  // A model's own `if` is as likely to have compared two sizes of the inputs.
  if (left == nullptr || right == nullptr || (is_plain(*left) && is_plain(*right))) return false;
  try {
    const Dim a = as_if_not_empty(*left);
    const Dim b = as_if_not_empty(*right);
    if (test->op == "operator.ge") return b.is(2) && element_counts_.contains(a);
    return gaps_.contains(a - b) || gaps_.contains(b - a) || is_extent_times(a, b) ||
           is_extent_times(b, a);
  } catch (const SizeError&) {
    return false;
  }
}

}  // namespace pt2c
