// Connectionist temporal classification, by the forward recursion of Graves et al. (2006).

#include "ops/core/control.h"
#include "ops/nn/loss.h"
#include "ops/ops.h"

namespace pt2c {
namespace {

/// The lengths come as a tensor or as a list of ints. The result has a row for each sample.
Tensor as_column(const Arg& lengths) {
  if (!lengths.is(Arg::Kind::List))
    return unsqueeze(flatten(cast(Tensor(lengths.value()), DType::Int64)), 1);
  Tensors rows;
  for (const Arg& length : lengths.items())
    rows.push_back(reshape(length.value() ? Tensor(length.value()) : length.dim(), {1, 1}));
  return cat(rows, 0);
}

/// Each sample's target with a blank around every label, and only blanks after its end.
Tensor interleave_blanks(Tensor targets, Tensor lengths, Dim steps, int64_t blank) {
  const Dim batch = lengths.size(0);
  if (targets.numel().is(0)) return full({batch, 1}, blank, DType::Int64);
  // A target with more labels than there are steps has no alignment, so needs no room.
  const bool is_padded = targets.rank() == 2;
  const Dim longest = min(targets.size(-1), steps);
  const Tensor starts =
      is_padded ? unsqueeze(iota(batch) * targets.size(1), 1) : cumsum(lengths, 0) - lengths;
  const Tensor place = iota(2 * longest + 1);
  const Tensor label = truncated_div(place, 2);
  const Tensor is_label = (label * 2 != place) & (label < lengths);
  const Tensor flat = flatten(cast(targets, DType::Int64));
  return where(is_label, index_select(flat, 0, where(is_label, starts + label, 0)), blank);
}

/// Moves each row `distance` places to the right.
Tensor shifted(Tensor x, int64_t distance, Scalar fill) {
  return narrow(cat({full({x.size(0), distance}, fill, x.dtype()), x}, 1), 1, 0, x.size(1));
}

Tensor log_sum_exp(Tensor x, int64_t axis) { return call("aten::logsumexp", {x, Ints{axis}}); }

Tensor negative_log_likelihood(Tensor log_probabilities, Tensor targets, const Arg& input_lengths,
                               const Arg& target_lengths, int64_t blank, bool /*zero_infinity*/) {
  const Dim steps = log_probabilities.size(0);
  const Tensor durations = as_column(input_lengths);
  const Tensor lengths = as_column(target_lengths);
  const Tensor states = interleave_blanks(targets, lengths, steps, blank);
  const Tensor may_skip = states != shifted(states, 2, blank);
  const Tensor place = iota(states.size(1));
  const Tensor never = cast(-INFINITY, log_probabilities.dtype());

  // Before the first step, every path stands on the first blank.
  const Tensor start = expand(where(place == 0, 0, never), states.shape());
  const Tensor paths = loop_over(steps, {start}, [&](Dim step, const Tensors& carried) {
    const Tensor before = carried[0];
    const Tensor arrivals = stack(
        {before, shifted(before, 1, never), where(may_skip, shifted(before, 2, never), never)}, 0);
    const Tensor emitted = gather(select(log_probabilities, 0, step), 1, states);
    return Tensors{where(durations > step, log_sum_exp(arrivals, 0) + emitted, before)};
  })[0];
  const Tensor is_final = (place == lengths * 2) | (place == lengths * 2 - 1);
  return -log_sum_exp(where(is_final, paths, never), 1);
}

Tensor ctc_loss(Tensor log_probabilities, Tensor targets, const Arg& input_lengths,
                const Arg& target_lengths, int64_t blank, int64_t reduction, bool zero_infinity) {
  const bool is_batched = log_probabilities.rank() == 3;
  Tensor losses =
      negative_log_likelihood(is_batched ? log_probabilities : unsqueeze(log_probabilities, 1),
                              targets, input_lengths, target_lengths, blank, zero_infinity);
  if (zero_infinity) losses = where(losses == INFINITY, 0, losses);
  if (reduction == kReduceMean) losses = losses / maximum(squeeze(as_column(target_lengths), 1), 1);
  return reduce_loss(is_batched ? losses : squeeze(losses, 0), reduction);
}

}  // namespace

void add_ctc_loss_rules(RuleSet& rules) {
  // The second result, which only the backward pass needs, is not given.
  rules.add("aten::_ctc_loss", negative_log_likelihood);
  rules.add("aten::_ctc_loss.Tensor", negative_log_likelihood);
  rules.add("aten::ctc_loss.IntList", ctc_loss);
  rules.add("aten::ctc_loss.Tensor", ctc_loss);
}

}  // namespace pt2c
