#include "edge/op.h"

namespace pt2c::edge {
namespace {

/// The kernel's index is a vector.
Tensor take(Tensor x, int64_t axis, Tensor index) {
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
