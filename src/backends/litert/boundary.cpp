#include "backends/litert/boundary.h"

#include <fmt/core.h>

#include <algorithm>

#include "backends/litert/nodes.h"
#include "base/text.h"
#include "ops/fused.h"
#include "pt2c/error.h"

namespace pt2c::litert {
namespace {

Type permuted(const Type& type, const Ints& axes) {
  Type result{type.dtype};
  for (const int64_t axis : axes) result.shape.push_back(type.shape[axis]);
  return result;
}

void add_permute(Graph& graph, ValueId from, const Ints& axes, ValueId to) {
  const Operator& op = graph.context().operator_named("aten::permute");
  graph.add_node(Graph::kMain, {.op = &op, .args = {from, axes}, .results = {to}});
}

/// Returns whether `name` is that of an image.
bool move_channels(Program& program, std::string_view name) {
  Graph& graph = program.graph;
  const auto rank_of = [&](const Arg& arg) {
    return arg.value() ? std::ssize(graph.type_of(arg.value()).shape) : 0;
  };
  const auto channels_last = [&](const Arg& arg) {
    return graph.add_value(permuted(graph.type_of(arg.value()), to_channels_last(rank_of(arg))),
                           name);
  };
  for (Input& input : program.inputs) {
    if (input.name != name || input.initial || rank_of(input.value) < 3) continue;
    const ValueId given = channels_last(input.value);
    add_permute(graph, given, to_channels_first(rank_of(given)), input.value.value());
    std::vector<NodeId>& nodes = graph.main().nodes;
    std::rotate(nodes.begin(), nodes.end() - 1, nodes.end());
    std::ranges::replace(graph.main().inputs, input.value.value(), given);
    input.value = given;
    return true;
  }
  for (size_t i = 0; i < program.outputs.size(); ++i) {
    const Arg output = graph.main().outputs[i];
    if (program.outputs[i].name != name || rank_of(output) < 3) continue;
    const ValueId moved = channels_last(output);
    add_permute(graph, output.value(), to_channels_last(rank_of(output)), moved);
    graph.main().outputs[i] = moved;
    return true;
  }
  return false;
}

Finding stays_float(std::string_view name) {
  return {
      kNoRuleFits,
      fmt::format(
          "--integer-io cannot make codes of {}, since the model computes with it in floats", name),
      nullptr,
      {},
      "quantise the operators beside it, to int8 or symmetric int16"};
}

}  // namespace

Pass with_channels_last(std::vector<std::string> names) {
  std::ranges::sort(names);
  names.erase(std::unique(names.begin(), names.end()), names.end());
  return [names](Program program, const Target& canonical) {
    for (const std::string& name : names) {
      if (move_channels(program, name)) continue;
      const auto name_of = [](const auto& each) { return each.name; };
      throw Error(
          fmt::format("--channels-last {} names no input or output with three axes or more",
                      printable(name)),
          fmt::format("the model takes {} and gives {}", join(program.inputs, ", ", name_of),
                      join(program.outputs, ", ", name_of)));
    }
    return rewrite(program, canonical);
  };
}

std::vector<Finding> use_integer_io(Program& lowered) {
  Graph& graph = lowered.graph;
  Block& main = graph.main();
  std::vector<Finding> findings;
  const auto is_float = [&](const Arg& arg) {
    return arg.value() && is_floating(graph.dtype_of(arg.value()));
  };
  for (size_t i = 0; i < main.outputs.size(); ++i) {
    const std::optional<size_t> updates = lowered.outputs[i].updates;
    if (!is_float(main.outputs[i]) || (updates && lowered.inputs[*updates].initial)) continue;
    const std::optional<BuiltinNode> node = producer_of(graph, main.outputs[i].value());
    if (node && node->name() == "DEQUANTIZE") {
      main.outputs[i] = node->inputs()[0];
    } else {
      findings.push_back(stays_float(lowered.outputs[i].name));
    }
  }
  const std::vector<uint32_t> uses = graph.use_counts();
  std::erase_if(main.nodes, [&](NodeId id) {
    const Node& node = graph[id];
    const BuiltinNode builtin(node);
    if (builtin.name() == "DEQUANTIZE") return uses[node.results[0].index] == 0;
    if (builtin.name() != "QUANTIZE" || !is_float(builtin.inputs()[0])) return false;
    const Arg given = builtin.inputs()[0];
    const auto input = std::ranges::find(lowered.inputs, given, &Input::value);
    if (input == lowered.inputs.end() || input->initial || uses[given.value().index] > 1)
      return false;
    // The node stays the producer, and so tells the input's quantisation.
    std::ranges::replace(main.inputs, given.value(), node.results[0]);
    input->value = node.results[0];
    return true;
  });
  for (const Input& input : lowered.inputs) {
    if (is_float(input.value) && !input.initial) findings.push_back(stays_float(input.name));
  }
  return findings;
}

}  // namespace pt2c::litert
