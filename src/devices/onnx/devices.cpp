#include "devices/onnx/devices.h"

#include <fmt/core.h>

#include "base/text.h"
#include "devices/accelerators/rules.h"
#include "devices/accelerators/table.h"
#include "formats/onnx/node_type.h"
#include "formats/onnx/registry.h"
#include "partition/cost.h"
#include "partition/placement.h"

namespace pt2c::onnx {
namespace {

using namespace accelerators;

constexpr std::string_view kGpu = "onnx-gpu";
constexpr std::string_view kNpu = "onnx-npu";

int64_t multiply_accumulates(const Graph& graph, const Node& node) {
  const std::string_view type = type_of(node);
  if (!is_one_of(type, "Conv ConvTranspose Gemm MatMul MatMulNBits")) return 0;
  const Shape& input = graph.type_of(node.args[0].value()).shape;
  const Shape& weight = graph.type_of(node.args[1].value()).shape;
  Shape sizes = type == "ConvTranspose" ? input : graph.type_of(node.results[0]).shape;
  if (type.starts_with("Conv")) {
    sizes.insert(sizes.end(), weight.begin() + 1, weight.end());
  } else {
    sizes.push_back(input.back());
  }
  return largest_product(sizes);
}

std::string objection(std::string_view device, const Graph& graph, const Node& node) {
  const std::string_view type = type_of(node);
  // The runtime hands the NPU a quantised operator together with these.
  if (device == kNpu && is_one_of(type, "QuantizeLinear DequantizeLinear")) return "";
  // The table has only what is written at the default opset.
  if (device == kGpu &&
      is_one_of(type,
                "GroupQueryAttention MatMulNBits RotaryEmbedding SkipSimplifiedLayerNormalization"))
    return "";
  const DType result = graph.dtype_of(node.results[0]);
  DType operand = result;
  if (!node.args.empty() && type != "Where") {
    node.args[0].for_each_leaf([&](const Arg& leaf) {
      if (leaf.value()) operand = graph.dtype_of(leaf.value());
    });
  }
  const auto widened = [](DType dtype) { return dtype == DType::Float16 ? DType::Float32 : dtype; };
  return missing_kernel(device, type, widened(operand), widened(result));
}

template <const std::string_view& kDevice>
Delegation place(const Program& lowered, const Origins& excluded) {
  const DeviceModel device{.objection = std::bind_front(objection, kDevice),
                           .multiply_accumulates = multiply_accumulates,
                           .is_folded = [](const Node&) { return true; },
                           .needs_static_sizes = kDevice == kNpu};
  return place_nodes(lowered.graph, device, excluded);
}

void adapt_to_gpu(Recipe& recipe) {
  static const RuleSet kRules{add_int32_rules, add_float16_rules, add_logic_rules,
                              add_sorting_rules, add_routing_rules};
  adapt(recipe, kGpu, kRules);
}

void adapt_to_npu(Recipe& recipe) {
  static const RuleSet kRules{add_int32_rules, add_float16_rules, add_erf_rules, add_sorting_rules,
                              add_routing_rules};
  adapt(recipe, kNpu, kRules);
}

}  // namespace

std::vector<Device> accelerator_devices() {
  return {{kGpu, "the GPU", builtin_rules, "gpu", adapt_to_gpu, place<kGpu>},
          {kNpu, "the NPU", builtin_rules, "npu", adapt_to_npu, place<kNpu>}};
}

}  // namespace pt2c::onnx
