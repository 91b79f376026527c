#include "passes/rewrite.h"

#include <unordered_map>

#include "analysis/demand.h"
#include "analysis/facts.h"
#include "base/checked.h"
#include "base/text.h"
#include "lowering/nan_checks.h"
#include "lowering/sweep.h"
#include "ops/core/check.h"

namespace pt2c {
namespace {

/// Whether what the operand has become may make the node needless, which its definition finds.
bool may_vanish(const Node& node, const Args& args) {
  const std::string_view op = node.op->name;
  if (op == kCheck) return true;
  return is_one_of(op, "aten::permute aten::view") && made_by(op, tensor_of(args[0])) != nullptr;
}

class Rewriter {
 public:
  Rewriter(const Graph& source, Dispatcher& dispatcher, Rewrite replace = {})
      : source_(source), dispatcher_(dispatcher), replace_(std::move(replace)) {
    if (dispatcher.target().walk.fusions != nullptr) uses_ = source.use_counts();
  }

  /// The values that were used before anything defined them, and so became inputs.
  const std::vector<ValueId>& operands() const { return operands_; }

  void define(ValueId id, Tensor value) {
    values_[id.index] = value;
    if (const std::optional<Facts>& facts = source_[id].facts;
        facts && value.type().dtype == source_.dtype_of(id))
      import_facts(*facts, value);
    if (!uses_.empty()) dispatcher_.add_uses(value, uses_[id.index]);
    Value& lowered = dispatcher_.graph()[value.id()];
    if (lowered.name.empty() && lowered.producer) lowered.name = source_[id].name;
  }

  Tensor translate(ValueId id) {
    if (const auto known = values_.find(id.index); known != values_.end()) return known->second;
    const Type& type = source_.type_of(id);
    const Constant* constant = source_.constant_of(id);
    if (constant == nullptr) {
      require(!type.is_number, "a number is known only at run time");
      operands_.push_back(id);
      define(id, dispatcher_.input(type, source_[id].name));
    } else if (type.is_number) {
      define(id, dispatcher_.literal(type, constant->elements()));
    } else {
      define(id, dispatcher_.constant(*constant, source_[id].name));
    }
    return values_[id.index];
  }

  Args translate(Args args) {
    for (Arg& arg : args) {
      arg.replace_leaves([&](Arg& leaf) {
        if (leaf.value()) leaf = translate(leaf.value());
        if (leaf.block()) leaf = translate(source_[leaf.block()]);
      });
    }
    return args;
  }

  void walk(std::span<const NodeId> nodes) {
    for (const NodeId id : nodes) {
      const Node& node = source_[id];
      dispatcher_.begin_step(node.origin, demand_of(node, source_));
      const Args args = translate(node.args);
      dispatcher_.describe_step(&args);
      std::optional<Tensors> results = replace_.node ? replace_.node(node, args) : std::nullopt;
      if (!results) results = call_again(node, args);
      for (size_t i = 0; i < node.results.size(); ++i) define(node.results[i], results->at(i));
      dispatcher_.describe_step(nullptr);
    }
  }

 private:
  BlockId translate(const Block& block) {
    Types types;
    for (const ValueId input : block.inputs) types.push_back(source_.type_of(input));
    return dispatcher_.block(types, [&](const Tensors& inputs) {
      for (size_t i = 0; i < inputs.size(); ++i) define(block.inputs[i], inputs[i]);
      walk(block.nodes);
      Tensors outputs;
      for (const Arg& output : block.outputs) outputs.push_back(translate(output.value()));
      return outputs;
    });
  }

  Tensors call_again(const Node& node, const Args& args) {
    if (node.op->name == Builder::kSymbol) {
      dispatcher_.define_as_recorded(args);
      return {};
    }
    Types types;
    for (const ValueId result : node.results) types.push_back(source_.type_of(result));
    // The user's own rules have made it for the target already.
    if (!node.names.empty()) return dispatcher_.emit_unshared({node.op, args, node.names}, types);
    if (node.op->name == Builder::kNumber)
      return {dispatcher_.as_number(Tensor(args[0].value()), types[0].size)};
    if (may_vanish(node, args)) return dispatcher_.call(*node.op, args);
    return dispatcher_.primitive(*node.op, args, std::move(types));
  }

  const Graph& source_;
  Dispatcher& dispatcher_;
  Rewrite replace_;
  std::vector<uint32_t> uses_;
  std::unordered_map<uint32_t, Tensor> values_;
  std::vector<ValueId> operands_;
};

}  // namespace

Lowered rewrite(const Program& canonical, const Target& target, const Rewrite& replace,
                std::vector<Attempt>* attempts) {
  Lowered result{without_graph(canonical), {}};
  Graph& graph = result.program.graph;
  Dispatcher dispatcher(graph, target, attempts);
  Rewriter rewriter(canonical.graph, dispatcher, replace);
  result.program.inputs = canonical.inputs;
  result.program.outputs = canonical.outputs;
  try {
    for (Input& input : result.program.inputs) {
      input.value = rewriter.translate({input.value})[0];
      if (input.initial) dispatcher.state.insert(input.value.value().index);
    }
    if (replace.before) replace.before();
    rewriter.walk(canonical.graph.main().nodes);
    dispatcher.begin_step(nullptr);
    if (replace.after) replace.after();
    graph.main().outputs = rewriter.translate(canonical.graph.main().outputs);
    finish_checks(result.program, target);
  } catch (const Refusal& refusal) {
    result.findings.push_back({refusal.code, refusal.reason, dispatcher.origin()});
    return result;
  } catch (const SizeError& error) {
    result.findings.push_back({kNoRuleFits, error.what(), dispatcher.origin()});
    return result;
  }
  result.findings = dispatcher.findings(sweep(dispatcher), false);
  if (target.walk.keeps_whole) propagate_demand(graph);
  return result;
}

Subgraph lower_subgraph(const Graph& canonical, std::span<const NodeId> nodes,
                        std::span<const ValueId> results, const Target& target,
                        std::vector<Attempt>* attempts) {
  Subgraph subgraph{Graph(canonical.shared_context())};
  Dispatcher dispatcher(subgraph.graph, target, attempts);
  Rewriter rewriter(canonical, dispatcher);
  rewriter.walk(nodes);
  for (const ValueId result : results)
    subgraph.graph.main().outputs.push_back(rewriter.translate(result));
  const std::vector<bool> is_needed = sweep(dispatcher);
  std::vector<ValueId> inputs;
  for (size_t i = 0; i < rewriter.operands().size(); ++i) {
    if (const ValueId input = subgraph.graph.main().inputs[i]; is_needed[input.index]) {
      inputs.push_back(input);
      subgraph.operands.push_back(rewriter.operands()[i]);
    }
  }
  subgraph.graph.main().inputs = std::move(inputs);
  return subgraph;
}

}  // namespace pt2c
