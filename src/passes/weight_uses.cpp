#include "passes/weight_uses.h"

#include "base/text.h"
#include "ops/calls.h"

namespace pt2c {
namespace {

ValueId weight_of(const Graph& graph, const Node& node) {
  const bool is_embedding =
      node.op->name == "aten::index_select" && calls::IndexSelect{node.args}.axis.is(0);
  const bool is_convolution = node.op->name == "aten::convolution";
  if (!is_embedding && !is_convolution && node.op->name != "aten::linear") return {};
  const ValueId id =
      (is_embedding ? calls::IndexSelect{node.args}.table : calls::Layer(node.args).weight).value();
  const Constant* weight = graph.constant_of(id);
  return weight != nullptr && (is_convolution || weight->sizes.size() == 2) &&
                 weight->numel() > 0 && kFloatsUpTo32.contains(weight->dtype)
             ? id
             : ValueId();
}

/// The node that computed the newest elements of `id`, behind all that only moves them.
const Node* computation_of(const Graph& graph, ValueId id) {
  constexpr int kMostSteps = 32;
  const Node* node = graph.producer_of(id);
  for (int step = 0; node != nullptr && step < kMostSteps; ++step) {
    const std::string_view op = node->op->name;
    const Arg* source = node->args.data();
    if (op == "aten::cat") {
      source = &node->args[0].items().back();
    } else if (op == "aten::index_put") {
      source = &node->arg("values");
    } else if (op == "aten::slice_scatter") {
      source = &node->arg("src");
    } else if (!is_one_of(op,
                          "aten::view aten::permute aten::expand aten::_to_copy aten::slice.Tensor "
                          "aten::select.int")) {
      return node;
    }
    node = graph.producer_of(source->value());
  }
  return node;
}

const Constant* gain_before(const Graph& graph, const Node& linear) {
  const Node* norm = computation_of(graph, calls::Layer(linear.args).input.value());
  if (norm == nullptr ||
      !is_one_of(norm->op->name, "aten::rms_norm aten::layer_norm aten::native_layer_norm"))
    return nullptr;
  const Constant* gain = graph.constant_of(calls::Norm(norm->args).weight.value());
  const Ints& sizes = graph.constant_of(calls::Layer(linear.args).weight.value())->sizes;
  return gain != nullptr && gain->sizes == Ints{sizes[1]} ? gain : nullptr;
}

}  // namespace

std::map<uint32_t, WeightUses> weight_uses(const Graph& graph) {
  std::map<uint32_t, WeightUses> found;
  graph.for_each_node([&](const Node& node) {
    if (node.op->name == "aten::scaled_dot_product_attention") {
      const Node* source = computation_of(graph, calls::Attention{node.args}.value.value());
      const ValueId id = source != nullptr ? weight_of(graph, *source) : ValueId();
      if (const Constant* weight = graph.constant_of(id))
        found[id.index].gives_shared_values = weight->sizes[0] < weight->sizes[1];
    }
    const ValueId id = weight_of(graph, node);
    if (!id) return;
    WeightUses& uses = found[id.index];
    uses.layers.push_back(&node);
    uses.is_tied = uses.is_tied || node.op != uses.layers[0]->op;
    if (node.op->name == "aten::linear") uses.input_gain = gain_before(graph, node);
  });
  const std::vector<uint32_t> counts = graph.use_counts();
  std::erase_if(found,
                [&](const auto& each) { return each.second.layers.size() < counts[each.first]; });
  return found;
}

}  // namespace pt2c
