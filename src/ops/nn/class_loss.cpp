// Losses over scores for classes, which lie along axis 1 unless there is no batch.

#include "ops/nn/linear.h"
#include "ops/nn/loss.h"
#include "ops/ops.h"

namespace pt2c {
namespace {

int64_t class_axis(Tensor scores) { return scores.rank() > 1 ? 1 : 0; }

Tensor total(Tensor x) { return reduce_loss(x, kReduceSum); }

/// The score of one class for each sample.
Tensor pick(Tensor scores, Tensor classes) {
  const int64_t axis = class_axis(scores);
  return squeeze(gather(scores, axis, unsqueeze(classes, axis)), axis);
}

Tensor weighted_by_class(Tensor scores, MaybeTensor weight) {
  return weight ? scores * along(*weight, class_axis(scores), scores.rank()) : scores;
}

/// One class for each sample, or the index that says to ignore it.
class Labels {
 public:
  Labels(Tensor scores, Tensor target, MaybeTensor weight, Dim ignore_index) {
    target = cast(scores.rank() == 1 ? reshape(target, {}) : target, DType::Int64);
    ignored_ = target == ignore_index;
    classes_ = where(ignored_, 0, target);
    weights_ = weight ? index_select(*weight, 0, classes_) : cast(1, scores.dtype());
  }

  Tensor negative_log_likelihood(Tensor log_probabilities) const {
    return -pick(log_probabilities, classes_) * weights_;
  }

  Tensor total_weight() const { return total(where(ignored_, 0, weights_)); }

  Tensor reduce(Tensor losses, int64_t reduction) const {
    losses = where(ignored_, 0, losses);
    return reduction == kReduceMean ? total(losses) / total_weight()
                                    : reduce_loss(losses, reduction);
  }

 private:
  Tensor ignored_;
  Tensor classes_;
  Tensor weights_;
};

Tensors nll_loss_forward(Tensor x, Tensor target, MaybeTensor weight, int64_t reduction,
                         Dim ignore_index) {
  const Labels labels(x, target, weight, ignore_index);
  const bool counts_weights = reduction != kReduceNone || x.rank() == 1;
  return {labels.reduce(labels.negative_log_likelihood(x), reduction),
          counts_weights ? labels.total_weight() : cast(0, x.dtype())};
}

Tensor nll_loss(Tensor x, Tensor target, MaybeTensor weight, int64_t reduction, Dim ignore_index) {
  return nll_loss_forward(x, target, weight, reduction, ignore_index)[0];
}

Tensor cross_entropy(Tensor x, Tensor target, MaybeTensor weight, int64_t reduction,
                     Dim ignore_index, double smoothing) {
  const int64_t axis = class_axis(x);
  const Tensor log_probabilities =
      call("aten::_log_softmax", {cast(x, compute_type(x.dtype())), axis, false});
  const Scalar share = Scalar(smoothing) / x.size(axis);
  if (weight) weight = cast(*weight, compute_type(weight->dtype()));
  if (is_floating(target.dtype())) {
    const DType dtype = promote_types(x.dtype(), target.dtype());
    if (smoothing > 0) target = cast(target, compute_type(dtype)) * (1 - smoothing) + share;
    const Tensor losses = -sum(weighted_by_class(log_probabilities * target, weight), {axis});
    return cast(reduce_loss(losses, reduction), dtype);
  }
  const Labels labels(log_probabilities, target, weight, ignore_index);
  Tensor loss = labels.reduce(labels.negative_log_likelihood(log_probabilities), reduction);
  if (smoothing > 0) {
    const Tensor of_every_class = -sum(weighted_by_class(log_probabilities, weight), {axis});
    loss = loss * (1 - smoothing) + labels.reduce(of_every_class, reduction) * share;
  }
  return cast(loss, x.dtype());
}

Tensor linear_cross_entropy(Tensor x, Tensor matrix, Tensor target, MaybeTensor bias,
                            MaybeTensor weight, int64_t reduction, Dim ignore_index,
                            double smoothing) {
  const DType dtype = compute_type(x.dtype());
  const Tensor scores =
      linear_layer(cast(x, dtype), cast(matrix, dtype), bias ? cast(*bias, dtype) : bias);
  return cast(cross_entropy(scores, target, weight, reduction, ignore_index, smoothing), x.dtype());
}

// The unnamed arguments of these two say how PyTorch saves memory, and which gradients it prepares.

Tensor chunked_cross_entropy(Tensor x, Tensor matrix, Tensor target, MaybeTensor bias,
                             MaybeTensor weight, std::string_view reduction, Dim ignore_index,
                             double smoothing, const Arg&, const Arg&, const Arg&, const Arg&,
                             const Arg&, const Arg&, const Arg&) {
  return linear_cross_entropy(x, matrix, target, bias, weight,
                              reduction == "mean" ? kReduceMean : kReduceSum, ignore_index,
                              smoothing);
}

Tensor unreduced_chunked_cross_entropy(Tensor x, Tensor matrix, Tensor target, MaybeTensor bias,
                                       MaybeTensor weight, Dim ignore_index, const Arg&, const Arg&,
                                       const Arg&) {
  return linear_cross_entropy(x, matrix, target, bias, weight, kReduceNone, ignore_index, 0);
}

Tensor as_batch(Tensor x) { return x.rank() == 2 ? x : reshape(x, {1, x.numel()}); }

Tensor multi_margin_loss(Tensor x, Tensor target, double power, Scalar margin, MaybeTensor weight,
                         int64_t reduction) {
  const Tensor scores = as_batch(x);
  const Tensor classes = reshape(target, {scores.size(0), 1});
  const Tensor excess = margin - gather(scores, 1, classes) + scores;
  Tensor terms = power == 1 ? excess : excess * excess;
  if (weight) terms = terms * index_select(flatten(*weight), 0, classes);
  const Tensor counts = (excess > 0) & (iota(scores.size(1)) != classes);
  return reduce_loss(mean(where(counts, terms, 0), {1}), reduction);
}

/// Each row of `target` lists classes, up to its first negative entry.
Tensors multilabel_margin_loss_forward(Tensor x, Tensor target, int64_t reduction) {
  const Tensor scores = as_batch(x);
  const Tensor is_listed = cumsum(cast(as_batch(target) < 0, DType::Int64), 1) == 0;
  const Tensor classes = where(is_listed, as_batch(target), 0);
  // The axes are the sample, the place in its list, and the class.
  const Tensor listed = unsqueeze(is_listed, 2);
  const Tensor is_target = any(listed & (unsqueeze(classes, 2) == iota(scores.size(1))), {1}, true);
  const Tensor excess = 1 - unsqueeze(gather(scores, 1, classes), 2) + unsqueeze(scores, 1);
  const Tensor losses =
      sum(where(listed & !is_target & (excess > 0), excess, 0), {1, 2}) / scores.size(1);
  return {reduce_loss(x.rank() == 2 ? losses : squeeze(losses, 0), reduction),
          reshape(cast(is_target, x.dtype()), target.shape())};
}

Tensor multilabel_margin_loss(Tensor x, Tensor target, int64_t reduction) {
  return call("aten::multilabel_margin_loss_forward", {x, target, reduction});
}

}  // namespace

void add_class_loss_rules(RuleSet& rules) {
  for (const std::string_view op : {"aten::nll_loss", "aten::nll_loss2d", "aten::nll_loss_nd"})
    rules.add(op, nll_loss, Promote::Halves);
  for (const std::string_view op : {"aten::nll_loss_forward", "aten::nll_loss2d_forward"})
    rules.add(op, nll_loss_forward, Promote::Halves);
  rules.add("aten::cross_entropy_loss", cross_entropy);
  rules.add("torch_nn::_linear_cross_entropy_batch_chunked", chunked_cross_entropy);
  rules.add("torch_nn::_linear_cross_entropy_batch_chunked_no_reduction",
            unreduced_chunked_cross_entropy);
  rules.add("aten::multi_margin_loss", multi_margin_loss, Promote::Halves);
  rules.add("aten::multilabel_margin_loss_forward", multilabel_margin_loss_forward,
            Promote::Halves);
  rules.add("aten::multilabel_margin_loss", multilabel_margin_loss);
}

}  // namespace pt2c
