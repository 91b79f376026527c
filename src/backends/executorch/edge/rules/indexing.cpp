#include "backends/executorch/edge/op.h"

namespace pt2c::edge {
namespace {

/// The kernel's index is a vector.
Tensor take(Tensor x, int64_t axis, Tensor index) {
  if (may_turn_out_empty(x.size(axis))) {
    // The kernel fails on an empty axis, even if it is to take nothing.
    Args indices(static_cast<size_t>(axis));
    indices.emplace_back(cast(index, DType::Int64));
    return Op("aten::index.Tensor", {x, indices}).result();
  }
  const Tensor rows = Op("aten::index_select", {x, axis, flatten(index)})
                          .shaped(x.dtype(), resized(x, axis, index.numel()));
  return reshape(rows, result_types()[0].shape);
}

}  // namespace

void add_indexing_rules(RuleSet& rules) {
  rules.add("aten::index_select", take);
  for (const std::string_view op :
       {"aten::gather", "aten::index.Tensor", "aten::index_put", "aten::nonzero",
        "aten::scatter.src", "aten::scatter_add", "aten::slice_scatter"}) {
    add_kernel(rules, op);
  }
}

}  // namespace pt2c::edge
