// Contractions over labelled axes, as a chain of matrix products.

#include <algorithm>
#include <cctype>

#include "ops/ops.h"
#include "ops/reduce/axes.h"

namespace pt2c {
namespace {

/// A letter's code; or, for an axis under an ellipsis, its place counted from the end.
using Labels = Ints;

/// A tensor with a label for each axis.
struct Term {
  Tensor x;
  Labels labels;
};
using Terms = std::vector<Term>;

bool has(const Labels& labels, int64_t label) {
  return std::find(labels.begin(), labels.end(), label) != labels.end();
}

Labels joined(Labels a, const Labels& b) {
  a.insert(a.end(), b.begin(), b.end());
  return a;
}

Labels among(Labels labels, const Labels& others) {
  std::erase_if(labels, [&](int64_t label) { return !has(others, label); });
  return labels;
}

Labels without(Labels labels, const Labels& others) {
  std::erase_if(labels, [&](int64_t label) { return has(others, label); });
  return labels;
}

Labels labels_of(const Terms& terms) {
  Labels labels;
  for (const Term& term : terms) labels = joined(labels, term.labels);
  return labels;
}

Ints axes_of(const Term& term, const Labels& labels) {
  Ints axes;
  for (const int64_t label : labels)
    axes.push_back(std::find(term.labels.begin(), term.labels.end(), label) - term.labels.begin());
  return axes;
}

Shape sizes_of(const Term& term, const Labels& labels) {
  Shape sizes;
  for (const int64_t axis : axes_of(term, labels)) sizes.push_back(term.x.size(axis));
  return sizes;
}

/// The tensor with its axes in the order of `labels`, and one of size 1 for each that it lacks.
Tensor arranged(const Term& term, const Labels& labels) {
  Shape shape;
  for (const int64_t label : labels)
    shape.push_back(has(term.labels, label) ? sizes_of(term, {label})[0] : 1);
  return reshape(permute(term.x, axes_of(term, among(labels, term.labels))), shape);
}

Term with_distinct_labels(Term term) {
  for (const int64_t axis : axis_range(0, term.x.rank())) {
    const int64_t label = term.labels[static_cast<size_t>(axis)];
    const int64_t first = axes_of(term, {label})[0];
    if (first == axis) continue;
    term.labels.erase(term.labels.begin() + axis);
    term.labels.erase(term.labels.begin() + first);
    return with_distinct_labels(
        {call("aten::diagonal", {term.x, 0, first, axis}), joined(term.labels, {label})});
  }
  return term;
}

Term summed_to(const Term& term, const Labels& kept) {
  return {sum(term.x, axes_of(term, without(term.labels, kept))), among(term.labels, kept)};
}

/// Multiplies two terms, and sums over every label that is not `needed` later.
Term multiply(Term a, Term b, const Labels& needed) {
  // An axis of size 1 broadcasts, so the other term can sum over its own on its own.
  Labels inner = without(among(a.labels, b.labels), needed);
  std::erase_if(inner, [&](int64_t label) {
    return sizes_of(a, {label})[0].is(1) || sizes_of(b, {label})[0].is(1);
  });
  a = summed_to(a, joined(needed, inner));
  b = summed_to(b, joined(needed, inner));
  const Labels batch = without(among(a.labels, b.labels), inner);
  const Labels rows = without(a.labels, b.labels);
  const Labels columns = without(b.labels, a.labels);
  const Labels labels = joined(joined(batch, rows), columns);
  if (inner.empty()) return {arranged(a, labels) * arranged(b, labels), labels};

  const auto matrices = [&](const Term& term, const Labels& down, const Labels& across) {
    Shape shape = sizes_of(term, batch);
    shape.insert(shape.end(), {product(sizes_of(term, down)), product(sizes_of(term, across))});
    return reshape(arranged(term, joined(joined(batch, down), across)), shape);
  };
  const Tensor y = matmul(matrices(a, rows, inner), matrices(b, inner, columns));
  Shape shape = sizes_between(y, 0, y.rank() - 2);
  for (const Shape& sizes : {sizes_of(a, rows), sizes_of(b, columns)})
    shape.insert(shape.end(), sizes.begin(), sizes.end());
  return {reshape(y, shape), labels};
}

/// `path` lists the pairs of terms to multiply, each product going last; else left to right.
Tensor contract(Terms terms, const Labels& output, const Ints& path = {}) {
  require(without(output, labels_of(terms)).empty(), "the output has a label that no operand has");
  require(path.empty() || path.size() == 2 * (terms.size() - 1), "the path has the wrong length");
  const bool is_alone = terms.size() == 1;
  for (Term& term : terms) term = with_distinct_labels(term);
  for (size_t step = 0; terms.size() > 1; step += 2) {
    const int64_t first = path.empty() ? 0 : std::min(path[step], path[step + 1]);
    const int64_t second = path.empty() ? 1 : std::max(path[step], path[step + 1]);
    require(first >= 0 && first < second && second < std::ssize(terms), "the path is not valid");
    const Term a = terms[static_cast<size_t>(first)];
    const Term b = terms[static_cast<size_t>(second)];
    terms.erase(terms.begin() + second);
    terms.erase(terms.begin() + first);
    const Term merged = multiply(a, b, joined(output, labels_of(terms)));
    terms.insert(path.empty() ? terms.begin() : terms.end(), merged);
  }
  Term last = terms[0];
  // After a product, PyTorch drops axes of size 1 without the sum, which would widen integers.
  const Shape summed = sizes_of(last, without(last.labels, output));
  if (is_alone ? !summed.empty() : !product(summed).is(1)) last.x = for_summing(last.x);
  return arranged(summed_to(last, output), output);
}

int64_t count_letters(std::string_view subscripts) {
  return std::count_if(subscripts.begin(), subscripts.end(),
                       [](unsigned char c) { return std::isalpha(c) != 0; });
}

Labels parse_labels(std::string_view subscripts, int64_t ellipsis_rank) {
  Labels labels;
  for (size_t i = 0; i < subscripts.size(); ++i) {
    if (i == subscripts.find("...")) labels = joined(labels, axis_range(-ellipsis_rank, 0));
    if (count_letters(subscripts.substr(i, 1)) == 1) labels.push_back(subscripts[i]);
  }
  return labels;
}

/// The ellipsis, and then in alphabetical order the letters that occur once.
Labels implied_output(const Labels& all, int64_t ellipsis_rank) {
  Labels output = axis_range(-ellipsis_rank, 0);
  for (int64_t letter = 'A'; letter <= 'z'; ++letter) {
    if (std::count(all.begin(), all.end(), letter) == 1) output.push_back(letter);
  }
  return output;
}

Tensor einsum(std::string_view equation, const Tensors& operands, const std::optional<Ints>& path) {
  require(!operands.empty(), "there is no operand");
  const size_t arrow = equation.find("->");
  std::string_view inputs = equation.substr(0, arrow);
  Terms terms;
  int64_t ellipsis_rank = 0;
  for (const Tensor x : operands) {
    const std::string_view subscripts = inputs.substr(0, inputs.find(','));
    inputs.remove_prefix(std::min(subscripts.size() + 1, inputs.size()));
    const int64_t unnamed = x.rank() - count_letters(subscripts);
    terms.push_back({x, parse_labels(subscripts, unnamed)});
    require(std::ssize(terms.back().labels) == x.rank(), "the subscripts do not fit an operand");
    ellipsis_rank = std::max(ellipsis_rank, unnamed);
  }
  const Labels output = arrow == std::string_view::npos
                            ? implied_output(labels_of(terms), ellipsis_rank)
                            : parse_labels(equation.substr(arrow), ellipsis_rank);
  return contract(terms, output, path.value_or(Ints{}));
}

Tensor tensordot(Tensor a, Tensor b, const Ints& axes_a, const Ints& axes_b) {
  require(axes_a.size() == axes_b.size(), "the lists of axes differ in length");
  const Labels left = axis_range(0, a.rank());
  Labels right = axis_range(a.rank(), a.rank() + b.rank());
  for (size_t i = 0; i < axes_a.size(); ++i)
    right[static_cast<size_t>(wrap_axis(axes_b[i], b.rank()))] = wrap_axis(axes_a[i], a.rank());
  return contract({{a, left}, {b, right}}, joined(without(left, right), without(right, left)));
}

Tensor inner(Tensor a, Tensor b) {
  return a.rank() == 0 || b.rank() == 0 ? a * b : tensordot(a, b, {-1}, {-1});
}

}  // namespace

void add_einsum_rules(RuleSet& rules) {
  rules.add("aten::einsum", einsum).also_complex();
  rules.add("aten::tensordot", tensordot).also_complex();
  rules.add("aten::inner", inner).also_complex();
}

}  // namespace pt2c
