#include "formats/litert/boundary.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "devices/litert/work.h"
#include "formats/litert/builtins.h"
#include "formats/litert/nodes.h"
#include "ops/fused.h"
#include "pt2c/error.h"

namespace pt2c::litert {
namespace {

Type permuted(const Type& type, const Ints& axes) {
  Type result{type.dtype};
  for (const int64_t axis : axes) result.shape.push_back(type.shape[axis]);
  return result;
}

void add_move(Graph& graph, std::string_view op, ValueId from, const Ints& how, ValueId to) {
  graph.add_node(Graph::kMain,
                 {.op = &graph.context().operator_named(op), .args = {from, how}, .results = {to}});
}

/// The program takes `given`, from which `op` makes what the input was.
void replace_input(Graph& graph, Input& input, ValueId given, std::string_view op,
                   const Ints& how) {
  add_move(graph, op, given, how, input.value.value());
  std::vector<NodeId>& nodes = graph.main().nodes;
  std::rotate(nodes.begin(), nodes.end() - 1, nodes.end());
  std::ranges::replace(graph.main().inputs, input.value.value(), given);
  input.value = given;
}

/// Returns whether `name` is that of an image.
bool move_channels(Program& program, std::string_view name) {
  Graph& graph = program.graph;
  const auto rank_of = [&](const Arg& arg) {
    return arg.value() ? std::ssize(graph.type_of(arg.value()).shape) : 0;
  };
  const auto channels_last = [&](const Arg& arg) {
    return graph.add_value(permuted(graph.type_of(arg.value()), to_channels_last(rank_of(arg))),
                           graph.context().keep(name));
  };
  for (Input& input : program.inputs) {
    if (input.name != name || input.initial || rank_of(input.value) < 3) continue;
    const ValueId given = channels_last(input.value);
    replace_input(graph, input, given, "aten::permute", to_channels_first(rank_of(given)));
    return true;
  }
  for (size_t i = 0; i < program.outputs.size(); ++i) {
    const Arg output = graph.main().outputs[i];
    if (program.outputs[i].name != name || rank_of(output) < 3) continue;
    const ValueId moved = channels_last(output);
    add_move(graph, "aten::permute", output.value(), to_channels_last(rank_of(output)), moved);
    graph.main().outputs[i] = moved;
    return true;
  }
  return false;
}

Finding stays_float(std::string_view name) {
  return {kNoRuleFits,
          fmt::format("--integer-io cannot quantise {}, since the model computes with it in floats",
                      name),
          nullptr,
          {},
          "quantise the operators beside it, to int8 or symmetric int16"};
}

/// If the node alone reads an input. It stays the producer, and so tells the input's quantisation.
bool take_result_as_input(Program& lowered, const Node& node, const std::vector<uint32_t>& uses) {
  const Arg given = BuiltinNode(node).inputs()[0];
  const auto input = std::ranges::find(lowered.inputs, given, &Input::value);
  if (input == lowered.inputs.end() || input->initial || uses[given.value().index] > 1)
    return false;
  std::ranges::replace(lowered.graph.main().inputs, given.value(), node.results[0]);
  input->value = node.results[0];
  return true;
}

ValueId add_builtin(Graph& graph, std::string_view builtin, Args operands, ValueId result,
                    int version) {
  const Operator& op = graph.context().operator_named(fmt::format("{}{}", kPrefix, builtin));
  graph.add_node(Graph::kMain, {.op = &op,
                                .args = {std::move(operands), Args(), version, Quantization()},
                                .results = {result}});
  return result;
}

ValueId shape_constant(Graph& graph, const Ints& sizes) {
  std::vector<Element> elements;
  for (const int64_t size : sizes) elements.push_back(Element::of_integer(size));
  return graph.add_constant(Constant::from_elements(DType::Int32, {std::ssize(sizes)}, elements));
}

}  // namespace

Pass with_channels_last(std::vector<std::string> names) {
  std::ranges::sort(names);
  names.erase(std::unique(names.begin(), names.end()), names.end());
  const auto run = [names](Program program, const Target& canonical) {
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
  return {"channels-last", run};
}

Lowered with_flat_state(Program program, const Target& canonical) {
  Graph& graph = program.graph;
  for (size_t i = 0; i < program.outputs.size(); ++i) {
    if (!program.outputs[i].updates) continue;
    Input& state = program.inputs[*program.outputs[i].updates];
    if (!state.initial || state.initial->sizes.size() <= kHighestStateRank) continue;
    const Ints sizes = state.initial->sizes;
    const Type flat{state.initial->dtype, {product(to_shape(sizes))}};
    state.initial =
        Constant::from_bytes(flat.dtype, {state.initial->numel()}, state.initial->bytes());
    replace_input(graph, state, graph.add_value(flat, state.name), "aten::view", sizes);
    const ValueId updated = graph.add_value(flat);
    add_move(graph, "aten::view", graph.main().outputs[i].value(), state.initial->sizes, updated);
    graph.main().outputs[i] = updated;
  }
  return rewrite(program, canonical);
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
    return take_result_as_input(lowered, node, uses);
  });
  for (const Input& input : lowered.inputs) {
    if (is_float(input.value) && !input.initial) findings.push_back(stays_float(input.name));
  }
  return findings;
}

void declare_unsigned_inputs(Program& lowered) {
  Graph& graph = lowered.graph;
  const std::vector<uint32_t> uses = graph.use_counts();
  std::erase_if(graph.main().nodes, [&](NodeId id) {
    const Node& node = graph[id];
    return BuiltinNode(node).name() == "RESHAPE" && quantization_of(graph, node.results[0]) &&
           graph.dtype_of(node.results[0]) == DType::UInt8 &&
           take_result_as_input(lowered, node, uses);
  });
}

// A reshape fails at another number of elements. The maximum of the input and that reshape is the
// input, and fails unless the two broadcast. If they do, a second reshape finds more elements.
// Where no maximum takes the input, a broadcast beside the reshape compares the axes.
void hold_inputs_to_their_shapes(Program& lowered) {
  Graph& graph = lowered.graph;
  std::vector<NodeId>& nodes = graph.main().nodes;
  const std::vector<uint32_t> uses = graph.use_counts();
  const auto first_new = std::ssize(nodes);
  for (Input& input : lowered.inputs) {
    const ValueId id = input.value.value();
    if (!id || input.initial || uses[id.index] == 0) continue;
    const Type type = graph.type_of(id);
    const std::optional<Ints> sizes = static_sizes(type.shape);
    if (!sizes || sizes->empty() || product(type.shape).is(0)) continue;
    const auto add = std::bind_front(add_builtin, std::ref(graph));
    const ValueId shape = shape_constant(graph, *sizes);
    const ValueId given = graph.add_value(type, input.name);
    ValueId held = given;
    const Builtin& either = builtin_named(is_bool(type.dtype) ? "LOGICAL_OR" : "MAXIMUM");
    constexpr DTypeSet kCodes = {DType::Int8, DType::UInt8, DType::Int16};
    if (sizes->size() > 1 && sizes->size() <= 4 && (either.dtypes | kCodes).contains(type.dtype)) {
      const ValueId same = add("RESHAPE", Args{given, shape}, graph.add_value(type), 1);
      held = add(either.name, Args{given, same}, graph.add_value(type),
                 either.version_for(type.dtype));
    } else if (sizes->size() > 1 && sizes->size() <= 8 &&
               builtin_named("BROADCAST_TO").dtypes.contains(type.dtype)) {
      add("BROADCAST_TO", Args{given, shape}, graph.add_value(type), 3);
    }
    graph[id].name = graph.context().keep(fmt::format("{}.held_to_its_shape", input.name));
    add("RESHAPE", Args{held, shape}, id, 1);
    std::ranges::replace(graph.main().inputs, id, given);
    input.value = given;
  }
  std::rotate(nodes.begin(), nodes.begin() + first_new, nodes.end());
}

void separate_outputs(Graph& lowered) {
  std::vector<bool> is_read(lowered.value_count());
  lowered.for_each_node([&](const Node& node) {
    for_each_value(node.args, [&](ValueId id) { is_read[id.index] = true; });
  });
  for (Arg& output : lowered.main().outputs) {
    const ValueId id = output.value();
    if (!id || lowered.constant_of(id) != nullptr || quantization_of(lowered, id)) continue;
    // The same goes for an input, and for what is given twice.
    const bool is_shared = is_read[id.index] || !lowered[id].producer;
    is_read[id.index] = true;
    if (!is_shared) continue;
    const Type type = lowered.type_of(id);
    const std::optional<Ints> sizes = static_sizes(type.shape);
    if (!sizes || sizes->size() > 4 || product(type.shape).is(0)) continue;
    output = add_builtin(lowered, "RESHAPE",
                         sizes->empty() ? Args{id} : Args{id, shape_constant(lowered, *sizes)},
                         lowered.add_value(type), 1);
  }
}

void compute_dequantized_outputs(Graph& lowered) {
  const auto is_stored = [&](ValueId id) {
    const std::optional<BuiltinNode> node = producer_of(lowered, id);
    if (!node || node->name() != "DEQUANTIZE") return false;
    const ValueId codes = node->inputs()[0].value();
    const std::optional<BuiltinNode> source = producer_of(lowered, codes);
    const bool is_declared = source && source->name() == kDeclaration;
    return lowered.constant_of(is_declared ? source->inputs()[0].value() : codes) != nullptr;
  };
  for (size_t index = 0; index < lowered.block_count(); ++index) {
    const BlockId block(index);
    for (Arg& output : lowered[block].outputs) {
      if (!output.value() || !is_stored(output.value())) continue;
      const ValueId one =
          lowered.add_constant(Constant::from_elements(DType::Float32, {}, {Element::of_real(1)}));
      output = add_builtin(lowered, "MUL", Args{output, one},
                           lowered.add_value(lowered.type_of(output.value())), 1);
      const NodeId product = lowered.main().nodes.back();
      lowered.main().nodes.pop_back();
      lowered[block].nodes.push_back(product);
    }
  }
}

void compute_constants_first(Graph& lowered) {
  const std::vector<bool> is_fixed = fixed_values(lowered);
  const auto reads_constants = [&](NodeId id) {
    return !lowered[id].results.empty() && is_fixed[lowered[id].results[0].index];
  };
  std::vector<NodeId>& nodes = lowered.main().nodes;
  const auto is_rejected = [&](NodeId id) {
    return reads_constants(id) && !is_stored_form(lowered[id]);
  };
  if (std::ranges::any_of(nodes, is_rejected))
    std::stable_partition(nodes.begin(), nodes.end(), reads_constants);
}

}  // namespace pt2c::litert
