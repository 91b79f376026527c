#include "devices/xnnpack/stray_nan.h"

#include <algorithm>

#include "devices/xnnpack/rules/layers.h"
#include "ops/core/check.h"
#include "passes/fusions/fusions.h"

namespace pt2c::xnnpack {
namespace {

bool is_float_convolution(const Node* node) {
  if (node == nullptr || node->op->name != kFused) return false;
  const FusedCall call = FusedCall::from(kFused, node->args);
  return call.op == "aten::convolution" && !call.quantizer;
}

bool has_padded_taps(const Graph& graph, const Node& node) {
  if (!is_float_convolution(&node)) return false;
  const FusedCall call = FusedCall::from(kFused, node.args);
  const calls::Convolution conv{call.args};
  const Shape& shape = graph.type_of(underlying_value(conv.weight)).shape;
  const bool is_depthwise = shape[1].is(1) && shape[0].is(conv.groups) && !conv.is_transposed;
  return is_depthwise && !fills_depthwise_kernel((shape[2] * shape[3]).constant_term());
}

/// Elsewhere, clamping the operand costs little beside the rest of the model.
bool is_sigmoid_of_image(const Graph& graph, const Node& node) {
  return node.op->name == "aten::sigmoid" &&
         is_float_convolution(graph.producer_of(node.args[0].value()));
}

bool quantizes_input(const Node& node) {
  return node.op->name == kFakeQuantizeDynamically ||
         (node.op->name == kFused &&
          inlined_call(kFakeQuantizeDynamically, FusedCall::from(kFused, node.args).input()));
}

/// The last floats that a stray NaN can reach.
class Search {
 public:
  explicit Search(const Graph& graph)
      : is_last(graph.value_count()), graph_(graph), is_reached_(graph.value_count()) {
    walk(Graph::kMain);
  }

  std::vector<bool> is_last;

 private:
  void stop_at(const Args& args) {
    for_each_value(args, [&](ValueId id) { is_last[id.index] = is_reached_[id.index]; });
  }

  void walk(BlockId block) {
    for (const NodeId id : graph_[block].nodes) visit(graph_[id]);
    stop_at(graph_[block].outputs);
  }

  void visit(const Node& node) {
    const auto is_float = [&](ValueId id) {
      return is_floating(graph_.dtype_of(id)) && !graph_.is_number(id);
    };
    if (node.results.empty() || node.op->name == kMeasure) return;
    bool passes_it_on = std::ranges::all_of(node.results, is_float) && !quantizes_input(node);
    for (const Arg& arg : node.args) {
      if (arg.block()) walk(arg.block());
      passes_it_on = passes_it_on && !arg.block();
    }
    if (!passes_it_on) return stop_at(node.args);
    bool is_reached = has_padded_taps(graph_, node) || is_sigmoid_of_image(graph_, node);
    for_each_value(node.args,
                   [&](ValueId id) { is_reached = is_reached || is_reached_[id.index]; });
    for (const ValueId result : node.results) is_reached_[result.index] = is_reached;
  }

  const Graph& graph_;
  std::vector<bool> is_reached_;
};

}  // namespace

Lowered check_for_stray_nan(const Program& program, const Target& canonical) {
  const Graph& graph = program.graph;
  const std::vector<bool> is_last = Search(graph).is_last;
  if (std::ranges::count(is_last, true) == 0) return {program, {}};
  static const Fusions kSearches{add_nan_search_fusions};
  Target checking = canonical;
  checking.walk.fusions = &kSearches;
  const auto replace = [&](const Node& node, const Args& args) {
    const auto is_checked = [&](ValueId id) {
      return canonical.choices.checks && is_last[id.index];
    };
    const bool is_sigmoid = is_sigmoid_of_image(graph, node);
    if (!is_sigmoid && std::ranges::none_of(node.results, is_checked))
      return std::optional<Tensors>();
    Types types;
    for (const ValueId result : node.results) types.push_back(graph.type_of(result));
    const Tensors results = primitive_many(is_sigmoid ? kSigmoidOrNan : node.op->name, args, types);
    for (size_t i = 0; i < results.size(); ++i) {
      if (is_checked(node.results[i]))
        check(!has_nan(results[i]), "what follows a convolution in XNNPACK has no NaN");
    }
    return std::optional(results);
  };
  return rewrite(program, checking, {.node = replace});
}

}  // namespace pt2c::xnnpack
