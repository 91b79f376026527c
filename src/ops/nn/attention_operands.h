#pragma once

#include "ops/nn/masks.h"

namespace pt2c {

/// False only where it is proved that each query sees some key.
bool may_hide_a_whole_row(Tensor mask);

/// The arguments of scaled dot-product attention, in the form that is cheapest to compute with.
/// All are in the compute type. Work is done on the mask, which a model's layers share, rather
/// than on the scores.
struct AttentionOperands {
  AttentionOperands(Tensor queries, Tensor keys, Tensor values, MaybeTensor mask, bool is_causal,
                    std::optional<double> given_scale, bool enable_gqa);

  /// `x`, which has a row for each query, with zeros for the queries that may see no key.
  Tensor without_blind_rows(Tensor x) const;

  Tensor query;
  Tensor key;
  Tensor value;
  Scalar scale;
  /// Whether consecutive heads of the query may share one of the key or the value.
  bool shares_heads;
  /// Added to the scores. No row of it is all -inf, so softmax gives no NaN.
  MaybeTensor bias;
  /// 0 for a query that may see no key, else 1. Absent if there is provably no such query.
  MaybeTensor has_visible_key;
  /// What is known of the mask and `is_causal` together.
  Band band;
};

/// By the formula: the output and the attention weights, in `dtype`.
Tensors attend(const AttentionOperands& in, double dropout, DType dtype);

}  // namespace pt2c
