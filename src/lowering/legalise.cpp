#include "lowering/legalise.h"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/demand.h"
#include "lowering/idle_assertions.h"
#include "lowering/inline_regions.h"
#include "lowering/input_checks.h"
#include "lowering/nan_checks.h"
#include "lowering/node_lowering.h"
#include "lowering/shared_state.h"
#include "lowering/sweep.h"
#include "lowering/widening.h"
#include "ops/core/promotion.h"

namespace pt2c {
namespace {

/// A Python float is computed with in float64, and crosses the boundary as float32.
Type at_boundary(const Type& type) {
  return type.is_number && is_floating(type.dtype) ? Type{DType::Float32} : type;
}

/// The archive's graph as the driver walks it, and which of its values may change.
struct Prepared {
  Graph graph;
  std::vector<bool> is_state;
};

/// For `dim=-1`, export records the operand's shape once more after that of `unique_consecutive`.
void mend_recorded_shapes(Graph& saved) {
  saved.for_each_node([&](const Node& node) {
    if (node.op->name != "aten::unique_consecutive" || node.arg("dim") != Arg(-1)) return;
    if (node.results.empty() || !node.results[0] || !node.args[0].value()) return;
    Type type = saved.type_of(node.results[0]);
    type.shape.resize(
        std::min(type.shape.size(), saved.type_of(node.args[0].value()).shape.size()));
    saved[node.results[0]].type = saved.context().intern(type);
    saved[node.results[0]].layout = nullptr;
    if (node.results.size() == 3 && node.results[2] && !type.shape.empty())
      saved[node.results[2]].type = saved.context().intern({DType::Int64, {type.shape.back()}});
  });
}

Prepared prepare(const Program& source, const Target& target) {
  Prepared prepared{source.graph, {}};
  inline_regions(prepared.graph);
  drop_idle_assertions(prepared.graph);
  mend_recorded_shapes(prepared.graph);
  widen_bfloat16(prepared.graph);
  if (!target.has_float8) widen_float8(prepared.graph);
  propagate_demand(prepared.graph);
  prepared.is_state = written_values(prepared.graph);
  for (const Output& output : source.outputs) {
    if (output.updates)
      prepared.is_state[source.inputs[*output.updates].value.value().index] = true;
  }
  for (const Input& input : source.inputs) {
    if (input.is_weight() && target.choices.shared_state.contains(input.name))
      prepared.is_state[input.value.value().index] = true;
  }
  return prepared;
}

class Legaliser {
 public:
  Legaliser(const Program& source, const Target& target, std::vector<Attempt>* attempts,
            const Override& override, Lowered& result)
      : source_(source),
        prepared_(prepare(source, target)),
        result_(result),
        dispatcher_(result.program.graph, target, attempts),
        nodes_(prepared_.graph, dispatcher_, override),
        lowered_input_(source.inputs.size()) {}

  void run() {
    result_.findings = refuse_shared_state(source_.inputs, prepared_.graph, prepared_.is_state);
    const Target& target = dispatcher_.target();
    define_inputs();
    if (target.choices.checks) check_input_sizes(source_, result_.findings);
    nodes_.lower_nodes(Graph::kMain);
    dispatcher_.begin_step(nullptr);
    define_outputs();
    finish_checks(result_.program, target);
    for (Finding& finding : dispatcher_.findings(sweep(dispatcher_), nodes_.refused_side_effect()))
      result_.findings.push_back(std::move(finding));
    if (target.walk.keeps_whole) propagate_demand(graph());
  }

 private:
  Graph& graph() { return result_.program.graph; }
  bool is_state(const Input& input) const {
    return input.is_weight() && prepared_.is_state[input.value.value().index];
  }

  /// The prepared graph may compute in a wider dtype than callers give.
  const Graph& graph_seen_for(const Input& input) const {
    return input.is_weight() && dispatcher_.target().hides_state ? prepared_.graph : source_.graph;
  }

  void define_inputs() {
    for (size_t i = 0; i < source_.inputs.size(); ++i) {
      if (!source_.inputs[i].is_weight()) add_input(i);
    }
    for (size_t i = 0; i < source_.inputs.size(); ++i) {
      if (is_state(source_.inputs[i])) add_input(i);
    }
    solve_derived_sizes();
    for (size_t i = 0; i < prepared_.graph.value_count(); ++i) {
      const Constant* weight = prepared_.graph.constant_of(ValueId(i));
      if (weight == nullptr || prepared_.is_state[i]) continue;
      nodes_.define(ValueId(i), dispatcher_.constant(*weight, prepared_.graph[ValueId(i)].name));
    }
  }

  void add_input(size_t index) {
    Input input = source_.inputs[index];
    if (const ValueId id = input.value.value()) {
      const Graph& outside = graph_seen_for(input);
      if (const Constant* saved = outside.constant_of(id)) {
        input.role = Input::Role::State;
        input.initial = is_complex(saved->dtype) ? saved->as_pairs() : *saved;
      }
      const Type& type = prepared_.graph.type_of(id);
      const Tensor given = dispatcher_.input(at_boundary(outside.type_of(id)), input.name);
      if (input.initial) dispatcher_.state.insert(given.id().index);
      const Tensor value = cast(given, type.dtype);
      nodes_.environment().define(id,
                                  type.is_number ? dispatcher_.as_number(value, type.size) : value);
      input.value = graph().main().inputs.back();
    }
    lowered_input_[index] = result_.program.inputs.size();
    result_.program.inputs.push_back(std::move(input));
  }

  /// An input's size may be an expression, such as 2*s0, of a symbol that no axis has on its own.
  void solve_derived_sizes() {
    for (const ValueId input : graph().main().inputs) {
      const Shape& shape = graph().type_of(input).shape;
      for (size_t axis = 0; axis < shape.size(); ++axis) {
        if (!dispatcher_.is_computable(shape[axis])) {
          dispatcher_.solve(shape[axis], dispatcher_.measure(Tensor(input), axis));
        }
      }
    }
  }

  void define_outputs() {
    std::vector<std::optional<Arg>> updates(source_.inputs.size());
    for (size_t i = 0; i < source_.outputs.size(); ++i) {
      const Output& output = source_.outputs[i];
      const Arg& value = prepared_.graph.main().outputs[i];
      if (output.updates) {
        updates[*output.updates] = value;
      } else {
        add_output({output.name}, value, source_.graph, source_.graph.main().outputs[i]);
      }
    }
    for (size_t i = 0; i < source_.inputs.size(); ++i) {
      const Input& input = source_.inputs[i];
      if (!updates[i] && input.value.value() &&
          nodes_.environment().was_written(input.value.value())) {
        updates[i] = input.value;
      }
      if (!updates[i]) continue;
      add_output({graph().context().keep(std::string(input.name) + "_updated"), lowered_input_[i]},
                 *updates[i], graph_seen_for(input), input.value);
    }
  }

  /// It has the dtype of `declared` in the graph `outside`.
  void add_output(Output output, const Arg& source_value, const Graph& outside,
                  const Arg& declared) {
    Arg value;
    try {
      value = nodes_.environment().translate(source_value);
      if (value.is_number()) value = number(value);
      if (value.value()) {
        const Tensor x(value.value());
        const bool is_narrow =
            declared.value() && outside.dtype_of(declared.value()) == DType::BFloat16;
        value = dispatcher_.as_pairs(
            cast(x, is_narrow ? DType::BFloat16 : at_boundary(x.type()).dtype));
      } else {
        require(value.is_none(), "an output is neither a tensor nor a number");
      }
    } catch (const Refusal& refusal) {
      value = dispatcher_.poison(refusal, {}, {Type{}}, true)[0];
    }
    graph().main().outputs.push_back(std::move(value));
    result_.program.outputs.push_back(output);
  }

  const Program& source_;
  Prepared prepared_;
  Lowered& result_;
  Dispatcher dispatcher_;
  NodeLowering nodes_;
  std::vector<size_t> lowered_input_;
};

}  // namespace

std::set<std::string_view> written_weights(const Program& source) {
  std::set<std::string_view> names;
  if (!source.defects.empty()) return names;
  const std::vector<bool> is_state = prepare(source, {}).is_state;
  for (const Input& input : source.inputs) {
    if (input.is_weight() && is_state[input.value.value().index]) names.insert(input.name);
  }
  return names;
}

Lowered legalise(const Program& source, const Target& target, std::vector<Attempt>* attempts,
                 const Override& override) {
  Lowered result{without_graph(source), source.defects};
  if (source.defects.empty()) Legaliser(source, target, attempts, override, result).run();
  return result;
}

}  // namespace pt2c
