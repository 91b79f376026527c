#include "lowering/nan_checks.h"

#include <fmt/core.h>

#include <unordered_map>

#include "ir/builder.h"
#include "lowering/sweep.h"
#include "ops/core/check.h"
#include "ops/ops.h"

namespace pt2c {
namespace {

Tensor operand_of(const Args& args, size_t position) { return Tensor(args[position].value()); }

/// The operands that lose a NaN, of the nodes that are not dead.
std::vector<ValueId> losing_operands(const Graph& graph, decltype(Target::loses_nan) loses_nan) {
  std::vector<ValueId> operands;
  std::vector<bool> needed;
  graph.for_each_node([&](const Node& node) {
    for_each_value(node.args, [&](ValueId operand) {
      if (!is_floating(graph.dtype_of(operand)) || !loses_nan(node, operand)) return;
      if (needed.empty()) needed = needed_values(graph);
      for (const ValueId result : node.results) {
        if (needed[result.index]) return operands.push_back(operand);
      }
    });
  });
  return operands;
}

/// Whether `x` is NaN only at the places where `y` is.
bool has_nans_of(Tensor x, Tensor y) {
  const Facts facts = facts_of(x);
  return x.is(y) || is_constant(x) || !facts.may_be_nan || facts.nan_source == y.id();
}

/// The filler, if `x` is `where(isnan(y), filler, y)`: a model may expect NaNs, and replace them.
MaybeTensor nan_filler(Tensor x) {
  const Args* choice = made_by("aten::where.self", x);
  if (choice == nullptr) return std::nullopt;
  const Args* negated = made_by("aten::logical_not", operand_of(*choice, 0));
  const Args* tested =
      made_by("aten::isnan", operand_of(negated != nullptr ? *negated : *choice, 0));
  const size_t if_nan = negated != nullptr ? 2 : 1;
  if (tested == nullptr || !has_nans_of(operand_of(*choice, 3 - if_nan), operand_of(*tested, 0)))
    return std::nullopt;
  return operand_of(*choice, if_nan);
}

/// For each value, whether a NaN in it can reach one of `pending`.
std::vector<bool> sources_of(std::vector<ValueId> pending, const Graph& graph) {
  std::unordered_map<uint32_t, const Node*> owner_of_input;
  graph.for_each_node([&](const Node& node) {
    for (const Arg& arg : node.args) {
      if (!arg.block()) continue;
      for (const ValueId input : graph[arg.block()].inputs) owner_of_input[input.index] = &node;
    }
  });
  std::vector<bool> reaches(graph.value_count());
  const auto add = [&](ValueId id) { pending.push_back(id); };
  while (!pending.empty()) {
    const ValueId id = pending.back();
    pending.pop_back();
    if (reaches[id.index] || !is_floating(graph.dtype_of(id))) continue;
    reaches[id.index] = true;
    if (const MaybeTensor filler = nan_filler(Tensor(id))) {
      add(filler->id());
      continue;
    }
    const auto owner = owner_of_input.find(id.index);
    const Node* node = owner != owner_of_input.end() ? owner->second : graph.producer_of(id);
    if (node == nullptr) continue;
    for_each_value(node->args, add);
    for (const Arg& arg : node->args) {
      if (arg.block()) for_each_value(graph[arg.block()].outputs, add);
    }
  }
  return reaches;
}

/// So that the check does not keep the input's memory to the end.
void move_to_start(Graph& graph, NodeId id) {
  graph[id].step = 0;
  for_each_value(graph[id].args, [&](ValueId operand) {
    const NodeId producer = graph[operand].producer;
    if (producer && graph[producer].step != 0) move_to_start(graph, producer);
  });
}

/// `(mark)` has no result, and stands in the graph until `subtract_marks`.
constexpr std::string_view kCarry = "pt2c::carry";

void carry(Tensor mark) {
  Builder& builder = Builder::current();
  if (has_checks()) builder.emit({&builder.context().operator_named(kCarry), {mark}}, {});
}

/// What `condition` says has no NaN.
MaybeTensor searched_by(Tensor condition) {
  const Args* negated = made_by("aten::logical_not", condition);
  const Args* search = negated != nullptr ? made_by(kHasNan, operand_of(*negated, 0)) : nullptr;
  return search != nullptr ? MaybeTensor(operand_of(*search, 0)) : std::nullopt;
}

void carry_condition(Tensor condition) {
  const MaybeTensor searched = searched_by(condition);
  if (searched) return carry(primitive(kNanMark, {*searched}, {DType::Float32, {1}}));
  const Tensor one = cast(reshape(condition, {1}), DType::Float32);
  carry(Tensor(0.0) / one);
}

/// To subtract +0 changes no number, and no zero's sign.
void subtract_marks(Graph& graph) {
  Tensors marks;
  std::erase_if(graph.main().nodes, [&](NodeId id) {
    if (graph[id].op->name == kCarry) marks.push_back(operand_of(graph[id].args, 0));
    return graph[id].op->name == kCarry;
  });
  if (marks.empty()) return;
  Tensor total = marks[0];
  for (const Tensor mark : std::span(marks).subspan(1)) total = total + mark;
  for (size_t i = 0; i < graph.main().outputs.size(); ++i) {
    const Tensor x(graph.main().outputs[i].value());
    if (!x.id() || !is_floating(x.dtype())) continue;
    graph.main().outputs[i] = x - cast(x.rank() == 0 ? reshape(total, {}) : total, x.dtype());
  }
}

void check_inputs(Program& program, const Target& target) {
  Graph& graph = program.graph;
  std::vector<ValueId> operands = losing_operands(graph, target.loses_nan);
  if (operands.empty()) return;
  const std::vector<bool> reaches = sources_of(std::move(operands), graph);
  const size_t first_new = graph.main().nodes.size();
  for (const Input& input : program.inputs) {
    const ValueId id = input.value.value();
    if (!id || input.is_weight() || !reaches[id.index]) continue;
    check(!has_nan(Tensor(id)), fmt::format("{} has no NaN", input.name));
  }
  for (size_t i = first_new; i < graph.main().nodes.size(); ++i)
    move_to_start(graph, graph.main().nodes[i]);
}

}  // namespace

bool can_carry_checks() {
  const Dispatcher& dispatcher = Dispatcher::current();
  return dispatcher.target().carries_nan && !dispatcher.is_in_nested_block();
}

bool carry_check(Tensor condition) {
  if (!can_carry_checks() || !(is_for_device() || searched_by(condition))) return false;
  carry_condition(condition);
  return true;
}

void guard(Tensor condition, std::string_view message) {
  if (is_exactly(condition, 1)) return;
  can_carry_checks() ? carry_condition(condition) : check(condition, message);
}

void finish_checks(Program& program, const Target& target) {
  if (!target.choices.checks) return remove_checks(program.graph);
  if (target.loses_nan != nullptr) check_inputs(program, target);
  if (target.carries_nan) subtract_marks(program.graph);
}

}  // namespace pt2c
