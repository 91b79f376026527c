// Losses that compare elements, or pairs and triplets of embeddings.

#include "ops/nn/loss.h"

#include "ops/core/check.h"
#include "ops/ops.h"
#include "ops/pointwise/functions.h"

namespace pt2c {
namespace {

Tensor mse_loss(Tensor x, Tensor target, int64_t reduction) {
  return reduce_loss((x - target) * (x - target), reduction);
}

Tensor l1_loss(Tensor x, Tensor target, int64_t reduction) {
  return reduce_loss(abs(x - target), reduction);
}

Tensor smooth_l1_loss(Tensor x, Tensor target, int64_t reduction, double beta) {
  const Tensor gap = abs(x - target);
  if (beta == 0) return reduce_loss(gap, reduction);
  return reduce_loss(where(gap < beta, gap * gap * (0.5 / beta), gap - 0.5 * beta), reduction);
}

Tensor huber_loss(Tensor x, Tensor target, int64_t reduction, double delta) {
  const Tensor gap = abs(x - target);
  return reduce_loss(where(gap < delta, gap * gap * 0.5, (gap - 0.5 * delta) * delta), reduction);
}

Tensor soft_margin_loss(Tensor x, Tensor target, int64_t reduction) {
  const DType dtype = compute_type(x.dtype());
  Tensor odds = exp(-cast(x, dtype) * cast(target, dtype));
  // PyTorch stores the odds in the input's dtype, where they may overflow.
  if (dtype != x.dtype()) odds = where(odds > float_limits(x.dtype()).largest, INFINITY, odds);
  return cast(reduce_loss(log1p(odds), reduction), x.dtype());
}

Tensor binary_cross_entropy(Tensor x, Tensor target, MaybeTensor weight, int64_t reduction) {
  constexpr double kLowestLog = -100;
  const Tensor is_valid = (x >= 0) & (x <= 1) & (target >= 0) & (target <= 1);
  check(all(flatten(is_valid), {0}), "binary_cross_entropy takes probabilities, from 0 to 1");
  const Tensor losses =
      (target - 1) * maximum(log1p(-x), kLowestLog) - target * maximum(log(x), kLowestLog);
  return reduce_loss(weight ? losses * cast(*weight, x.dtype()) : losses, reduction);
}

Tensor binary_cross_entropy_with_logits(Tensor x, Tensor target, MaybeTensor weight,
                                        MaybeTensor positive_weight, int64_t reduction) {
  Tensor log_probability = call("aten::log_sigmoid", {x});
  if (positive_weight) log_probability = log_probability * ((*positive_weight - 1) * target + 1);
  const Tensor losses = (1 - target) * x - log_probability;
  return reduce_loss(cast(weight ? losses * *weight : losses, target.dtype()), reduction);
}

Tensor kl_div(Tensor x, Tensor target, int64_t reduction, bool log_target) {
  if (log_target) return reduce_loss(exp(target) * (target - x), reduction);
  return reduce_loss(call("aten::xlogy.Tensor", {target, target}) - target * x, reduction);
}

Tensor poisson_nll_loss(Tensor x, Tensor target, bool log_input, bool adds_stirling, double eps,
                        int64_t reduction) {
  const Tensor losses = log_input ? exp(x) - target * x : x - target * log(x + eps);
  if (!adds_stirling) return reduce_loss(losses, reduction);
  const Tensor stirling = target * log(target) - target + log(target * (2 * M_PI)) * 0.5;
  return reduce_loss(losses + where(target <= 1, 0, stirling), reduction);
}

Tensor margin_ranking_loss(Tensor a, Tensor b, Tensor target, double margin, int64_t reduction) {
  return reduce_loss(maximum(-target * (a - b) + margin, 0), reduction);
}

Tensor hinge_embedding_loss(Tensor x, Tensor target, double margin, int64_t reduction) {
  return reduce_loss(where(target == 1, 0, maximum(margin - x, 0)) + where(target == -1, 0, x),
                     reduction);
}

Tensor cosine_embedding_loss(Tensor a, Tensor b, Tensor target, double margin, int64_t reduction) {
  constexpr double kEpsilon = 1e-12;
  const auto dot = [&](Tensor x, Tensor y) {
    return call("aten::sum.dim_IntList", {x * y, Ints{target.rank()}});
  };
  const Tensor cosine = dot(a, b) / sqrt((dot(a, a) + kEpsilon) * (dot(b, b) + kEpsilon));
  return reduce_loss(
      where(target == 1, 1 - cosine, where(target == -1, maximum(cosine - margin, 0), 0)),
      reduction);
}

Tensor triplet_margin_loss(Tensor anchor, Tensor positive, Tensor negative, double margin,
                           double order, double eps, bool swap, int64_t reduction) {
  const auto distance = [&](Tensor a, Tensor b) {
    return call("aten::pairwise_distance", {a, b, order, eps});
  };
  Tensor to_negative = distance(anchor, negative);
  if (swap) to_negative = minimum(to_negative, distance(positive, negative));
  return reduce_loss(maximum(distance(anchor, positive) + margin - to_negative, 0), reduction);
}

}  // namespace

Tensor reduce_loss(Tensor losses, int64_t reduction) {
  if (reduction == kReduceNone) return losses;
  return call(reduction == kReduceMean ? "aten::mean" : "aten::sum", {losses});
}

void add_loss_rules(RuleSet& rules) {
  rules.add("aten::mse_loss", mse_loss, Promote::CommonHalves);
  rules.add("aten::l1_loss", l1_loss, Promote::CommonHalves).also_complex();
  rules.add("aten::smooth_l1_loss", smooth_l1_loss, Promote::CommonHalves);
  rules.add("aten::huber_loss", huber_loss, Promote::CommonHalves);
  rules.add("aten::soft_margin_loss", soft_margin_loss);
  rules.add("aten::binary_cross_entropy", binary_cross_entropy, Promote::Halves);
  rules.add("aten::binary_cross_entropy_with_logits", binary_cross_entropy_with_logits);
  // PyTorch composes these of other operators, and so rounds halves after each step.
  rules.add("aten::kl_div", kl_div);
  rules.add("aten::poisson_nll_loss", poisson_nll_loss);
  rules.add("aten::margin_ranking_loss", margin_ranking_loss);
  rules.add("aten::hinge_embedding_loss", hinge_embedding_loss);
  rules.add("aten::cosine_embedding_loss", cosine_embedding_loss);
  rules.add("aten::triplet_margin_loss", triplet_margin_loss).also_complex();
}

}  // namespace pt2c
