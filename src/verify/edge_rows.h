#pragma once

// The dtypes that the Edge dialect allows each operator, from data/edge_rows.txt.

#include <optional>
#include <string>
#include <vector>

#include "schema/matcher.h"
#include "schema/operator.h"

namespace pt2c {

/// The dtypes that ExecuTorch has.
DTypeSet edge_dtypes();
/// The operator's entry in edge.yaml; empty if it has none, and so takes any of `edge_dtypes`.
/// A row's parameters are the operator's tensors, and then its results as keyword-only ones.
std::vector<const Signature*> edge_rows_of(const Operator& op);
/// Such as `(self: T0, other: int64) -> (result: T0), where T0 is float32|float64`.
std::string edge_row_text(const Signature& row);

/// Why a call fits no row, and the way to the row that takes the fewest and safest casts.
struct EdgeMisfit {
  struct Cast {
    /// An index into the operator's parameters, or into its returns.
    size_t index;
    DType dtype;
  };

  std::string reason;
  std::string nearest_row;
  /// Each such argument, or every tensor in it, must become a tensor of this dtype. The cast keeps
  /// every value where some row allows that, but not otherwise: ask `holds_every_value`.
  std::vector<Cast> arguments;
  /// The results that then have another dtype than they had.
  std::vector<Cast> results;
};

/// Empty if the call fits a row. `args` are in the schema's order. `results` has a list of results
/// spread out, and nothing for one that is None or may have any dtype.
std::optional<EdgeMisfit> edge_misfit(const Operator& op, const Args& args,
                                      const std::vector<std::optional<DType>>& results,
                                      const ValueTypes& values);

}  // namespace pt2c
