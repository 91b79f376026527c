#include "formats/onnx/residual_norms.h"

#include <unordered_map>

#include "formats/onnx/user_node.h"
#include "ir/builder.h"
#include "ops/calls.h"
#include "ops/nn/moments.h"
#include "ops/ops.h"

namespace pt2c::onnx {
namespace {

/// The sum whose rows `norm` normalises, if the kernel takes both.
const Node* sum_before(const Node& norm, const Graph& graph) {
  if (norm.op->name != "aten::rms_norm") return nullptr;
  const calls::Norm given(norm.args);
  const Type& type = graph.type_of(given.input.value());
  const Node* sum = graph.producer_of(given.input.value());
  const Constant* weight = given.weight.value() ? graph.constant_of(given.weight.value()) : nullptr;
  const auto is_whole = [&](const Arg& term) {
    return term.value() && graph.type_of(term.value()) == type;
  };
  const bool fits = sum != nullptr && sum->op->name == "aten::add.Tensor" &&
                    is_whole(sum->args[0]) && is_whole(sum->args[1]) &&
                    type.dtype == DType::Float32 && type.shape.size() == 3 && weight != nullptr &&
                    weight->dtype == type.dtype && weight->sizes.size() == 1 && weight->numel() > 0;
  return fits ? sum : nullptr;
}

}  // namespace

Lowered fuse_residual_norms(const Program& program, const Target& canonical) {
  const Graph& graph = program.graph;
  std::unordered_map<const Node*, const Node*> norm_after;
  for (const NodeId id : graph.main().nodes) {
    if (const Node* sum = sum_before(graph[id], graph)) norm_after.emplace(sum, &graph[id]);
  }
  std::unordered_map<const Node*, Tensor> normalised;
  const auto replace = [&](const Node& node, const Args& terms) -> std::optional<Tensors> {
    if (const auto done = normalised.find(&node); done != normalised.end())
      return Tensors{done->second};
    const auto found = norm_after.find(&node);
    if (found == norm_after.end()) return std::nullopt;
    const Node& norm = *found->second;
    const ValueId gain = calls::Norm(norm.args).weight.value();
    const Tensor weight = Builder::current().constant(*graph.constant_of(gain), graph[gain].name);
    const auto eps = RuleArguments(*norm.op, norm.args).get<std::optional<double>>(3);
    const Tensor x = tensor_of(terms[0]);
    const Type statistic{x.dtype(), resized(x, -1, 1)};
    const Tensors results = emit({"com.microsoft::SkipSimplifiedLayerNormalization",
                                  {x, terms[1], weight},
                                  {{"epsilon", rms_epsilon(x.dtype(), eps)}}},
                                 {x.type(), statistic, statistic, x.type()});
    normalised.emplace(&norm, results[0]);
    return Tensors{results[3]};
  };
  return rewrite(program, canonical, {.node = replace});
}

}  // namespace pt2c::onnx
