#include "quant/index.h"

#include <algorithm>
#include <cmath>
#include <unordered_map>

namespace pt2c::quant {
namespace {

constexpr int64_t kMostChannels = int64_t{1} << 22;
/// Each integer up to this is a double.
constexpr double kLargestZeroPoint = 0x1p53;

/// Of an operator without a schema, nothing says that it does not.
bool may_mutate(const Operator& op) {
  return op.has_schema() ? op.signature.mutates() : !op.is_builtin();
}

}  // namespace

bool is_quantized(const Graph& graph) {
  for (size_t i = 0; i < graph.node_count(); ++i) {
    const Operator& op = *graph[NodeId(i)].op;
    if (op.name.starts_with("quantized_decomposed") && is_qdq(family_of(op))) return true;
  }
  return false;
}

Index::Index(const Program& program)
    : graph_(program.graph), nodes_(graph_.node_count()), values_(graph_.value_count()) {
  classify_nodes();
  find_uses();
  find_writes(program);
  for (const NodeId id : nodes()) follow_quantization(id);
}

void Index::classify_nodes() {
  std::unordered_map<const Operator*, NodeFacts> known;
  for (const NodeId id : nodes()) {
    const Operator& op = *graph_[id].op;
    const auto [entry, is_new] = known.try_emplace(&op);
    if (is_new) entry->second = {stem_of(op), family_of(op), may_mutate(op)};
    nodes_[id.index] = entry->second;
    list_operands(id);
  }
}

void Index::list_operands(NodeId id) {
  const Node& node = graph_[id];
  NodeFacts& facts = nodes_[id.index];
  const auto is_tensor = [&](ValueId value) { return value && !graph_.is_number(value); };
  if (!node.args.empty() && is_tensor(node.args[0].value())) facts.input = node.args[0].value();
  if (!node.results.empty()) facts.result = node.results[0];
  facts.first_operand = static_cast<uint32_t>(operands_.size());
  for_each_value(node.args, [&](ValueId value) {
    if (is_tensor(value)) operands_.push_back(value);
  });
  facts.operand_count = static_cast<uint32_t>(operands_.size()) - facts.first_operand;
}

void Index::find_uses() {
  for_each_value(graph_.main().outputs, [&](ValueId id) { values_[id.index].is_output = true; });
  const auto is_needed = [&](ValueId id) { return is_output(id) || !users(id).empty(); };
  for (auto at = nodes().rbegin(); at != nodes().rend(); ++at) {
    const Node& node = graph_[*at];
    bool& is_live = nodes_[at->index].is_live;
    is_live = is_live || std::any_of(node.results.begin(), node.results.end(), is_needed);
    if (!is_live) continue;
    // A subgraph sees only its own inputs, so the arguments are all that a node uses.
    for_each_value(node.args, [&](ValueId id) {
      std::vector<NodeId>& users = values_[id.index].users;
      if (users.empty() || users.back() != *at) users.push_back(*at);
    });
  }
  for (ValueFacts& value : values_) std::reverse(value.users.begin(), value.users.end());
}

void Index::find_writes(const Program& program) {
  const auto write = [&](const Arg& leaf) {
    if (leaf.value()) values_[leaf.value().index].is_written = true;
  };
  const auto is_written = [&](ValueId id) { return id && values_[id.index].is_written; };
  for (const Output& output : program.outputs) {
    if (output.updates) write(program.inputs[*output.updates].value);
  }
  for (auto at = nodes().rbegin(); at != nodes().rend(); ++at) {
    const Node& node = graph_[*at];
    const std::vector<Parameter>& parameters = node.op->signature.parameters;
    // Dropout may return its input, though its schema does not say so.
    const bool writes_views = std::any_of(node.results.begin(), node.results.end(), is_written);
    if (writes_views && contains(stem(*at), "dropout")) write(input(*at));
    for (size_t i = 0; i < node.args.size(); ++i) {
      if (i < parameters.size()
              ? parameters[i].is_mutated || (parameters[i].is_aliased && writes_views)
              : may_mutate(*node.op)) {
        node.args[i].for_each_leaf(write);
      }
    }
  }
}

void Index::follow_quantization(NodeId id) {
  const ValueId from = input(id);
  const ValueId to = result(id);
  if (!from || !to) return;
  ValueFacts& facts = values_[to.index];
  if (keeps_elements(family(id))) {
    const NodeId dequantize = dequantize_behind(from);
    // A reshape moves the axis that the channels are along.
    if (dequantize && (family(id) == Family::Copy || !quantization(dequantize)->axis)) {
      facts.dequantize = dequantize;
    }
  }
  if (!is_qdq(family(id))) return;
  facts.source = source(from);
  std::optional<Quantization> read = read_quantization(id);
  if (!read) return;
  nodes_[id.index].quantization = static_cast<uint32_t>(quantizations_.size());
  quantizations_.push_back(std::move(*read));
  if (family(id) == Family::Dequantize) facts.dequantize = id;
  if (is_static(from)) {
    facts.steps_from_static = 1;
  } else if (family(id) == Family::Dequantize && is_effectively_static(from) &&
             values_[from.index].steps_from_static == 1) {
    facts.steps_from_static = 2;
  }
}

std::optional<std::vector<double>> Index::numbers(const Arg& arg) const {
  if (arg.is_number())
    return arg.dim().is_static() ? std::optional(std::vector{arg.real()}) : std::nullopt;
  if (!is_static(arg.value())) return std::nullopt;
  const Constant& constant = *graph_.constant_of(arg.value());
  if (constant.numel() == 0 || constant.numel() > kMostChannels || is_complex(constant.dtype)) {
    return std::nullopt;
  }
  std::vector<double> all;
  for (const Element element : constant.elements()) all.push_back(element.real);
  return all;
}

std::optional<Quantization> Index::read_quantization(NodeId id) const {
  const Node& node = graph_[id];
  const bool is_per_channel = stem(id).ends_with("channel");
  const Arg& scale = node.arg(is_per_channel ? "scales" : "scale");
  const Arg& zero = node.arg(is_per_channel ? "zero_points" : "zero_point");
  std::optional<std::vector<double>> scales = numbers(scale);
  const auto zeros = zero.is_none() ? std::vector{0.0} : numbers(zero);
  const auto min = numbers(node.arg("quant_min"));
  const auto max = numbers(node.arg("quant_max"));
  if (!scales || !zeros || !min || !max) return std::nullopt;

  Quantization found{std::move(*scales), {}, {}, 0, 0, node.arg("dtype").dtype()};
  const auto is_whole = [](double x) { return std::abs(x) <= kLargestZeroPoint && x == rint(x); };
  if (!is_integer(found.dtype) || !std::all_of(zeros->begin(), zeros->end(), is_whole) ||
      !is_whole(min->front()) || !is_whole(max->front())) {
    return std::nullopt;
  }
  for (const double each : *zeros) found.zero_points.push_back(static_cast<int64_t>(each));
  if (zeros->size() == 1) found.zero_points.resize(found.scales.size(), found.zero_points.front());
  found.min = static_cast<int64_t>(min->front());
  found.max = static_cast<int64_t>(max->front());

  Dim channels = 1;
  if (is_per_channel) {
    const Shape& shape = graph_.type_of(input(id)).shape;
    const auto rank = static_cast<int64_t>(shape.size());
    const int64_t axis = node.arg("axis").dim().static_value().value_or(rank);
    if (axis < -rank || axis >= rank || !node.arg("axis").is_number()) return std::nullopt;
    found.axis = axis < 0 ? axis + rank : axis;
    if (found.scales.size() > 1) channels = shape[*found.axis];
  }
  if (!channels.is(found.scales.size()) || !channels.is(found.zero_points.size())) {
    return std::nullopt;
  }
  const ValueId decides = is_per_channel ? scale.value() : result(id);
  if (decides && graph_.dtype_of(decides) == DType::Float64) found.arithmetic = DType::Float64;
  return found;
}

std::span<const ValueId> Index::operands(NodeId id) const {
  const NodeFacts& facts = nodes_[id.index];
  return std::span(operands_).subspan(facts.first_operand, facts.operand_count);
}

ValueId Index::dynamic_operand(NodeId id) const {
  ValueId found;
  for (const ValueId operand : operands(id)) {
    if (is_effectively_static(operand)) continue;
    if (found && found != operand) return {};
    found = operand;
  }
  return found;
}

const Quantization* Index::quantization(NodeId id) const {
  const std::optional<uint32_t> found = id ? nodes_[id.index].quantization : std::nullopt;
  return found ? &quantizations_[*found] : nullptr;
}

std::span<const NodeId> Index::users(ValueId id) const {
  return id ? values_[id.index].users : std::span<const NodeId>();
}

NodeId Index::sole_user(ValueId id) const {
  return users(id).size() == 1 && !is_output(id) ? users(id)[0] : NodeId();
}

bool Index::is_intact(ValueId id) const {
  return id && (!values_[id.index].is_written || users(id).size() == 1);
}

bool Index::is_static(ValueId id) const {
  return graph_.constant_of(id) != nullptr && !values_[id.index].is_written;
}

bool Index::is_effectively_static(ValueId id) const {
  return is_static(id) || (is_intact(id) && values_[id.index].steps_from_static);
}

ValueId Index::source(ValueId id) const {
  return id && values_[id.index].source ? values_[id.index].source : id;
}

NodeId Index::dequantize_behind(ValueId id) const {
  return is_intact(id) ? values_[id.index].dequantize : NodeId();
}

}  // namespace pt2c::quant
