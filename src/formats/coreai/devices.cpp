#include "formats/coreai/devices.h"

#include <fmt/core.h>

#include "devices/accelerators/rules.h"
#include "formats/coreai/op.h"
#include "partition/cost.h"
#include "partition/placement.h"

namespace pt2c::coreai {
namespace {

int64_t multiply_accumulates(const Graph& graph, const Node& node) {
  const NodeView view(node);
  const bool is_product = view.name().ends_with("batch_matmul");
  if (!is_product && !view.name().starts_with("conv")) return 0;
  const Shape& input = graph.type_of(view.operands()[0].value()).shape;
  const Shape& weight = graph.type_of(view.operands()[1].value()).shape;
  Shape sizes = view.name().starts_with("conv_") ? input : graph.type_of(node.results[0]).shape;
  if (is_product) sizes.push_back(input.back());
  if (!is_product) sizes.insert(sizes.end(), weight.begin() + 1, weight.end());
  return largest_product(sizes);
}

/// Apple's converter never writes these dtypes.
std::string objection(const Graph& graph, const Node& node) {
  for (const ValueId id : node.results) {
    if (info(graph.dtype_of(id)).bytes == 8) return "it has no " + to_string(graph.dtype_of(id));
  }
  return "";
}

Delegation place(const Program& lowered, const Origins& excluded) {
  return place_nodes(lowered.graph,
                     {objection, multiply_accumulates, [](const Node&) { return true; }}, excluded);
}

constexpr std::string_view kGpu = "coreai-gpu";
constexpr std::string_view kNpu = "coreai-npu";

template <const std::string_view& kDevice>
void adapt(Recipe& recipe) {
  static const RuleSet kRules{accelerators::add_float16_mask_rules,
                              accelerators::add_routing_rules};
  accelerators::adapt(recipe, kDevice, kRules);
}

}  // namespace

std::vector<Device> devices() {
  return {{kGpu, "the GPU", builtin_rules, "gpu", adapt<kGpu>, place},
          {kNpu, "the Neural Engine", builtin_rules, "npu", adapt<kNpu>, place}};
}

}  // namespace pt2c::coreai
