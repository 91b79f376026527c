#include "devices/litert/devices.h"

#include "base/text.h"
#include "devices/accelerators/rules.h"
#include "devices/accelerators/table.h"
#include "devices/litert/work.h"
#include "formats/litert/op.h"

namespace pt2c::litert {
namespace {

using namespace accelerators;

std::string missing_builtin(std::string_view device, const Graph& graph, const Node& node) {
  const BuiltinNode builtin(node);
  const std::string_view name = builtin.name();
  const size_t data = name == "TRANSPOSE_CONV"                        ? 2
                      : is_one_of(name, "SELECT_V2 EMBEDDING_LOOKUP") ? 1
                                                                      : 0;
  const DType result = graph.dtype_of(node.results[0]);
  const DType operand = name == "EMBEDDING_LOOKUP" || builtin.inputs().empty()
                            ? result
                            : graph.dtype_of(builtin.inputs()[data].value());
  // Each kernel for int8 has a twin for int16, and QUANTIZE one for uint8.
  const bool is_twin =
      (operand == DType::Int16 || (operand == DType::UInt8 && name == "QUANTIZE")) &&
      quantization_of(graph, builtin.inputs()[data].value());
  return missing_kernel(device, name, is_twin && device == kMicro ? DType::Int8 : operand, result);
}

std::string gpu_objection(const Graph& graph, const Node& node) {
  const std::string why = missing_builtin(kGpu, graph, node);
  return why.empty() ? broken_gpu_constraint(graph, node) : why;
}

std::string micro_objection(const Graph& graph, const Node& node) {
  const BuiltinNode builtin(node);
  if (is_one_of(builtin.name(), "IF WHILE")) {
    std::string why;
    for (const Arg& block : builtin.blocks()) {
      graph.for_each_node(
          [&](const Node& inner) {
            if (why.empty() && !is_stored_form(inner) && BuiltinNode(inner).name() != kSplice)
              why = micro_objection(graph, inner);
          },
          block.block());
    }
    return why;
  }
  const bool has_weight = is_one_of(builtin.name(), "FULLY_CONNECTED EMBEDDING_LOOKUP");
  const bool has_channel_scales =
      builtin.name() == "DEQUANTIZE" && quantization_of(graph, builtin.inputs()[0].value()).scales;
  if (has_channel_scales) return "it takes quantised weights only beside quantised activations";
  if (has_weight && is_floating(graph.dtype_of(node.results[0])) &&
      !is_floating(graph.dtype_of(builtin.inputs()[1].value())))
    return "it takes quantised weights only beside quantised activations";
  if (is_one_of(builtin.name(), "GATHER GATHER_ND") &&
      graph.dtype_of(builtin.inputs()[1].value()) != DType::Int32)
    return "its indices must be int32";
  return missing_builtin(kMicro, graph, node);
}

Delegation place_on_gpu(const Program& lowered, const Origins& excluded) {
  Delegation placed = place_nodes(
      lowered.graph, {gpu_objection, multiply_accumulates, is_stored_form, true}, excluded);
  for (const Input& input : lowered.inputs) {
    if (!input.initial) continue;
    placed.placements.push_back(
        {.op = "litert::READ_VARIABLE",
         .reason = "it has no variables for " + std::string(input.name),
         .help = "have the model take that state as an input, and return it"});
  }
  return placed;
}

Delegation place_on_micro(const Program& lowered, const Origins& excluded) {
  const auto is_declaration = [](const Node& node) {
    return BuiltinNode(node).name() == kDeclaration;
  };
  return place_nodes(lowered.graph, {micro_objection, multiply_accumulates, is_declaration},
                     excluded);
}

void adapt_to_gpu(Recipe& recipe) {
  static const RuleSet kRules{add_int32_rules,   add_sorting_rules,      add_routing_rules,
                              add_float16_rules, add_float16_norm_rules, add_device_rules,
                              add_gpu_rules,     add_power_rules};
  adapt(recipe, kGpu, kRules);
}

void adapt_to_micro(Recipe& recipe) {
  static const RuleSet kRules{add_int32_rules, add_sorting_rules, add_routing_rules,
                              add_erf_rules,   add_power_rules,   add_device_rules};
  adapt(recipe, kMicro, kRules);
}

}  // namespace

std::vector<Device> accelerator_devices() {
  return {{kGpu, "the GPU", builtin_rules, "gpu", adapt_to_gpu, place_on_gpu},
          // No vendor's compiler was run for this one. It gets the GPU's forms.
          {"litert-npu", "the NPU", builtin_rules, "npu", adapt_to_gpu, place_on_gpu},
          {kMicro, "TensorFlow Lite Micro", builtin_rules, "micro", adapt_to_micro, place_on_micro,
           false}};
}

}  // namespace pt2c::litert
