// Attention, where a model spells out its formula.

#include "ops/nn/attention_operands.h"
#include "passes/fusions/fusions.h"
#include "passes/passes.h"

namespace pt2c {
namespace {

/// What has happened to the products of queries and keys so far.
struct Scores {
  double scale = 1;
  MaybeTensor bias = {};

  void multiply(double factor) {
    require(factor > 0 && std::isfinite(factor), "the scale is not positive");
    scale *= factor;
    if (bias) bias = *bias * factor;
  }

  void hide(Tensor hidden, double fill) {
    // A score that is added to this is lost in the rounding.
    constexpr double kAbsorbing = -1e20;
    // Beside any key that is seen, this has a weight of 0.
    constexpr double kNegligible = -1e9;
    const Tensor seen = bias.value_or(cast(0, DType::Float32));
    if (!bias && fill <= kNegligible && !may_hide_a_whole_row(!hidden)) fill = -INFINITY;
    require(fill <= kAbsorbing, "it masks with a number");
    bias = where(hidden, fill, seen);
  }
};

/// One operation on the scores before the softmax: a factor, a summand or a mask.
struct Step {
  explicit Step(const Pattern& inner)
      : product(inner * number),
        quotient(inner / number),
        sum(inner + operand),
        fill(Pattern::call("aten::where.self", {operand, number, inner})),
        choice(Pattern::call("aten::where.self", {operand, inner, number})),
        whole(Pattern::either({product, quotient, sum, fill, choice})) {}

  void apply(const Found& found, Scores& scores) const {
    const auto value = [&] { return fixed_value(found[number], "a factor or a fill"); };
    if (found.has(product)) scores.multiply(value());
    if (found.has(quotient)) scores.multiply(1 / value());
    if (found.has(sum)) scores.bias = scores.bias ? *scores.bias + found[operand] : found[operand];
    if (found.has(fill)) scores.hide(found[operand], value());
    if (found.has(choice)) scores.hide(!found[operand], value());
  }

  Pattern number = Pattern::constant();
  Pattern operand = Pattern::any();
  Pattern product;
  Pattern quotient;
  Pattern sum;
  Pattern fill;
  Pattern choice;
  Pattern whole;
};

/// `key` is transposed. Kernels take four axes.
Tensor attention(Tensor query, Tensor key, Tensor value, Scores scores) {
  if (query.rank() < 4) {
    if (scores.bias && scores.bias->rank() > 2) scores.bias = unsqueeze(*scores.bias, -3);
    return squeeze(
        attention(unsqueeze(query, -3), unsqueeze(key, -3), unsqueeze(value, -3), scores), -3);
  }
  const Tensor y =
      call(kAttention, {query, transpose(key, 2, 3), value, scores.bias, 0.0, false, scores.scale});
  // The operator gives zeros for a query that sees no key, and a softmax NaN. In a device's
  // float16, the lowest float32 would count as hiding a key.
  if (is_for_device() || !scores.bias || !may_hide_a_whole_row(*scores.bias)) return y;
  return y + where(any(*scores.bias != -INFINITY, {-1}, true), cast(0, y.dtype()), NAN);
}

}  // namespace

void add_attention_fusions(Fusions& fusions) {
  constexpr int kMostSteps = 6;
  const Pattern query = Pattern::any();
  const Pattern key = Pattern::any();
  const Pattern value = Pattern::any();
  const Pattern products = Pattern::call("aten::matmul", {query, key});
  std::vector<Step> steps;
  Pattern logits = products;
  for (int i = 0; i < kMostSteps; ++i)
    logits = Pattern::either({products, steps.emplace_back(logits).whole});
  const Pattern weights = Pattern::call("aten::_softmax", {logits});

  fusions.add(
      Pattern::call("aten::matmul", {weights, value}), [=](const Found& found) -> MaybeTensor {
        const Tensor all = found[logits];
        if (!is_kept_whole(kAttention) || all.rank() < 2 || all.rank() > 4 ||
            all.dtype() != DType::Float32 ||
            all.wrap(calls::AlongAxis(found.call(weights).args).axis.dim().constant_term()) !=
                all.rank() - 1 ||
            all.type() != found[products].type()) {
          return std::nullopt;
        }
        for (const Tensor each : {found[query], found[key], found[value]}) {
          require(each.rank() == all.rank() && same(sizes_between(each, 0, all.rank() - 2),
                                                    sizes_between(all, 0, all.rank() - 2)),
                  "its heads are broadcast");
        }
        Scores scores;
        for (const Step& step : steps) step.apply(found, scores);
        return attention(found[query], found[key], found[value], scores);
      });
}

}  // namespace pt2c
