#include "formats/coreai/boundary.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "devices/accelerators/rules.h"
#include "formats/coreai/nodes.h"
#include "lowering/sweep.h"
#include "ops/core/check.h"
#include "partition/cost.h"
#include "pt2c/error.h"

namespace pt2c::coreai {
namespace {

bool is_all_zero(const Constant& constant) {
  bool is_zero = true;
  constant.stream([&](Bytes bytes) {
    is_zero =
        is_zero && std::ranges::all_of(bytes, [](auto each) { return each == decltype(each){}; });
  });
  return is_zero;
}

/// Such inputs are hashes or times, and not ids.
bool has_wide_example(const Program& program) {
  const auto takes_int64 = [&](ValueId id) { return program.graph.dtype_of(id) == DType::Int64; };
  if (!program.read_example || std::ranges::none_of(program.graph.main().inputs, takes_int64))
    return false;
  const auto is_wide = [](Element each) {
    return each.integer != static_cast<int32_t>(each.integer);
  };
  try {
    return std::ranges::any_of(program.read_example(), [&](const std::optional<Constant>& leaf) {
      return leaf && leaf->dtype == DType::Int64 && std::ranges::any_of(leaf->elements(), is_wide);
    });
  } catch (const Error&) {
    return false;  // An example with objects of the user's own classes cannot be read.
  }
}

Constant zeros(DType dtype, const Ints& sizes) {
  const Constant zero = Constant::from_elements(dtype, {}, {Element{}});
  return Constant::view_of(zero.storage, dtype, sizes, Ints(sizes.size(), 0), 0, "state");
}

void add_flag(Program& program, size_t state) {
  Graph& graph = program.graph;
  const Input saved = program.inputs[state];
  const ValueId id = saved.value.value();
  const Type flag_type{DType::Int32, {1}};
  const std::string_view name = graph.context().keep(fmt::format("{}.is_set", saved.name));
  const ValueId flag = graph.add_value(flag_type, name);
  const ValueId given = graph.add_value(graph.type_of(id), saved.name);
  const ValueId truth = graph.add_value({DType::Bool, {1}});
  const ValueId is_set = graph.add_value({DType::Bool});
  const auto add = [&](std::string_view op, Args args, ValueId result) {
    graph.add_node(
        Graph::kMain,
        {.op = &graph.context().operator_named(op), .args = std::move(args), .results = {result}});
  };
  std::vector<NodeId>& nodes = graph.main().nodes;
  const auto first_new = std::ssize(nodes);
  accelerators::add_cast(graph, flag, truth);
  add("aten::view", {truth, Ints{}}, is_set);
  add("aten::where.self", {is_set, given, graph.add_constant(saved.initial.value())}, id);
  std::rotate(nodes.begin(), nodes.begin() + first_new, nodes.end());
  graph[id].name = {};
  std::ranges::replace(graph.main().inputs, id, given);
  graph.main().inputs.push_back(flag);
  program.inputs[state].value = given;
  program.inputs[state].initial = zeros(graph.dtype_of(id), saved.initial.value().sizes);
  program.inputs.push_back({Input::Role::State, name, flag, zeros(DType::Int32, {1})});
  if (std::ranges::count(program.outputs, state, &Output::updates) == 0) return;
  program.outputs.push_back({name, program.inputs.size() - 1});
  graph.main().outputs.emplace_back(
      graph.add_constant(Constant::from_elements(DType::Int32, {1}, {Element::of_integer(1)})));
}

}  // namespace

Lowered with_portable_dtypes(Program program, const Target& canonical) {
  if (!has_wide_example(program)) {
    accelerators::take_inputs_as(program, DType::Int64, DType::Int32, /*with_updates=*/false);
  } else if (!canonical.device.empty()) {
    return {std::move(program),
            {{kNoRuleFits, "the example inputs have integers beyond int32, which a device lacks"}}};
  }
  accelerators::take_inputs_as(program, DType::BFloat16, DType::Float32);
  Graph& graph = program.graph;
  for (Arg& output : graph.main().outputs) {
    if (!output.value() || graph.dtype_of(output.value()) != DType::BFloat16) continue;
    const ValueId wide = graph.add_value({DType::Float32, graph.type_of(output.value()).shape});
    accelerators::add_cast(graph, output.value(), wide);
    output = wide;
  }
  return rewrite(program, canonical);
}

std::optional<Finding> changed_dtypes(const Program& source, const Program& lowered) {
  std::vector<std::string> changes;
  const auto compare = [&](std::string_view name, const Arg& before, const Arg& after) {
    if (!before.value() || !after.value()) return;
    const DType was = source.graph.dtype_of(before.value());
    const DType is = lowered.graph.dtype_of(after.value());
    if (real_dtype(was) != is)
      changes.push_back(fmt::format("{} is {}, not {}", name, to_string(is), to_string(was)));
  };
  for (const Input& input : lowered.inputs) {
    const auto original = std::ranges::find(source.inputs, input.name, &Input::name);
    if (original != source.inputs.end() && input.role == Input::Role::User)
      compare(input.name, original->value, input.value);
  }
  for (size_t i = 0; i < lowered.outputs.size(); ++i) {
    const auto original = std::ranges::find(source.outputs, lowered.outputs[i].name, &Output::name);
    if (original != source.outputs.end() && !original->updates) {
      compare(original->name, source.graph.main().outputs[original - source.outputs.begin()],
              lowered.graph.main().outputs[i]);
    }
  }
  if (changes.empty()) return {};
  return Finding{kOtherDType, "the model's inputs or outputs have other dtypes than in PyTorch",
                 nullptr, changes};
}

Lowered with_zeroed_state(Program program, const Target& canonical) {
  const size_t count = program.inputs.size();
  for (size_t i = 0; i < count; ++i) {
    const std::optional<Constant>& initial = program.inputs[i].initial;
    if (initial && !is_all_zero(*initial)) add_flag(program, i);
  }
  return program.inputs.size() > count ? rewrite(program, canonical)
                                       : Lowered{std::move(program), {}};
}

void tie_checks_to_outputs(Graph& lowered) {
  for (size_t index = 0; index < lowered.block_count(); ++index) {
    const BlockId block(index);
    const auto add = [&](std::string_view name, const Args& operands, const Type& type) {
      Node node = make_node(lowered.context(), name, operands);
      node.results = {lowered.add_value(type)};
      return lowered[lowered.add_node(block, std::move(node))].results[0];
    };
    ValueId zero;
    for (const NodeId id : std::vector(lowered[block].nodes)) {
      if (lowered[id].op->name != kCheck) continue;
      const ValueId more = lowered[id].args[0].value();
      zero = zero ? add("add", {zero, more}, {DType::Float32, {1}}) : more;
    }
    const auto smallest =
        std::ranges::min_element(lowered[block].outputs, {}, [&](const Arg& each) {
          return each.value() ? largest_product(lowered.type_of(each.value()).shape) : INT64_MAX;
        });
    if (!zero || smallest == lowered[block].outputs.end() || !smallest->value()) continue;
    const Type type{lowered.dtype_of(smallest->value()), lowered.type_of(smallest->value()).shape};
    if (type.dtype != DType::Float32) zero = add("cast", {zero}, {type.dtype, {1}});
    if (type.shape.empty())
      zero = add("reshape",
                 {zero, lowered.add_constant(Constant::from_bytes(DType::Int32, {0}, ""))}, type);
    *smallest =
        add(is_bool(type.dtype) ? "broadcasting_or" : "broadcasting_sub", {*smallest, zero}, type);
  }
  remove_checks(lowered);
}

}  // namespace pt2c::coreai
