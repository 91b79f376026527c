#include "lowering/recorded_strides.h"

#include <algorithm>

#include "base/text.h"
#include "lowering/aliasing.h"

namespace pt2c {
namespace {

bool is_contiguous(const Value& value) {
  if (value.layout == nullptr) return true;
  const Shape& sizes = value.type->shape;
  Dim dense = 1;
  for (size_t i = sizes.size(); i-- > 0; dense = dense * sizes[i]) {
    if (!sizes[i].is(1) && !value.layout->strides[i].is(dense)) return false;
  }
  return true;
}

bool always_gives_contiguous(const Node& node) {
  return is_one_of(after(node.op->name, "aten::"),
                   "addmm bmm layer_norm linear matmul mm softmax.int");
}

/// Whether the kernel and its stand-in derive the result's strides from the operands' alike.
bool lays_out_alike(const Node& node, const Graph& graph) {
  return node.op->has_tag("pointwise") || node.op->signature.mutates() ||
         is_one_of(after(node.op->base_name(), "aten::"), "clone contiguous flatten reshape to") ||
         aliasing_of(node, graph) == Aliasing::View;
}

bool has_several_orders(const Shape& shape) {
  return std::count_if(shape.begin(), shape.end(), [](Dim size) { return !size.is(1); }) > 1;
}

}  // namespace

std::vector<bool> doubtful_strides(const Graph& graph) {
  std::vector<bool> doubtful(graph.value_count());
  graph.for_each_node([&](const Node& node) {
    if (always_gives_contiguous(node)) return;
    bool inherits = false;
    bool all_contiguous = true;
    for_each_value(node.args, [&](ValueId id) {
      inherits = inherits || doubtful[id.index];
      all_contiguous = all_contiguous && is_contiguous(graph[id]);
    });
    if (!inherits && (all_contiguous || lays_out_alike(node, graph))) return;
    for (const ValueId result : node.results) {
      if (result) doubtful[result.index] = has_several_orders(graph.type_of(result).shape);
    }
  });
  return doubtful;
}

}  // namespace pt2c
