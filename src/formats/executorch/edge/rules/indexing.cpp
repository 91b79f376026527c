#include "formats/executorch/edge/op.h"
#include "ir/builder.h"

namespace pt2c::edge {
namespace {

bool follows_from_state(Tensor x) {
  const Graph& graph = Builder::current().graph();
  for (const Node* node = nullptr;
       (node = graph.producer_of(x.id())) != nullptr && node->op->name == "aten::index_put";)
    x = Tensor(node->args[0].value());
  return is_state(x);
}

/// The kernel's index is a vector.
Tensor take(Tensor x, int64_t axis, Tensor index) {
  if (const MaybeTensor halves = stored_in_float16(x))
    return cast(index_select(*halves, axis, index), x.dtype());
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

/// A buffer may be written in place, by a kernel that takes no index from the end.
Tensor put(Tensor x, std::vector<MaybeTensor> indices, Tensor values, bool accumulates) {
  if (!follows_from_state(x) || !indices.back()) return Op::current().result();
  const Tensor index = *indices.back();
  indices.back() = where(index < 0, index + x.size(std::ssize(indices) - 1), index);
  return Op("aten::index_put", {x, indices, values, accumulates}).result();
}

Tensor replace_slice(Tensor x, Tensor source, int64_t axis, Dim start, Dim /*end*/, Dim step) {
  if (!follows_from_state(x) || possibly(start < 0)) return Op::current().result();
  Args indices(static_cast<size_t>(axis));
  indices.emplace_back(iota(source.size(axis), start, step));
  return Op("aten::index_put", {x, indices, source, false}).result();
}

}  // namespace

void add_indexing_rules(RuleSet& rules) {
  rules.add("aten::index_select", take);
  rules.add("aten::index_put", put);
  rules.add("aten::slice_scatter", replace_slice);
  for (const std::string_view op : {"aten::gather", "aten::index.Tensor", "aten::nonzero",
                                    "aten::scatter.src", "aten::scatter_add"}) {
    add_kernel(rules, op);
  }
}

}  // namespace pt2c::edge
