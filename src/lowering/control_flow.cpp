#include "lowering/control_flow.h"

#include "ir/builder.h"
#include "ops/core/control.h"
#include "ops/ops.h"

namespace pt2c {
namespace {

Args joined(const Tensors& first, const Arg& rest) {
  Args all(first.begin(), first.end());
  all.insert(all.end(), rest.items().begin(), rest.items().end());
  return all;
}

Tensors rows_at(const Tensors& sequences, Dim step) {
  Tensors rows;
  for (const Tensor sequence : sequences) rows.push_back(select(sequence, 0, step));
  return rows;
}

/// Whether some size or int in the subgraph is a symbol that gets its value there.
bool binds_symbols(const Graph& source, BlockId block) {
  bool found = false;
  const auto check = [&](ValueId id) {
    if (!id) return;
    const Type& type = source.type_of(id);
    Shape sizes = type.shape;
    sizes.push_back(type.size.value_or(0));
    for (const Dim size : sizes) found = found || !Builder::current().is_computable(size);
  };
  for (const ValueId input : source[block].inputs) check(input);
  source.for_each_node(
      [&](const Node& node) {
        for (const ValueId result : node.results) check(result);
      },
      block);
  return found;
}

bool has_while_loop(const Graph& source, BlockId block) {
  bool found = false;
  source.for_each_node(
      [&](const Node& node) { found = found || node.op->name == "higher_order::while_loop"; },
      block);
  return found;
}

using Condition = std::function<Tensor(const Tensors&)>;
using Body = std::function<Tensors(const Tensors&)>;

/// As `loop_while`, but the condition is lowered only once: each step tests it, and then runs the
/// body or passes the values on.
Tensors loop_testing_first(const Tensors& initial, const Condition& condition, const Body& body) {
  Tensors carried = initial;
  carried.emplace_back(true);
  const auto step = [&](Tensors values) {
    values.pop_back();
    const Tensor goes_on = cast(reshape(condition(values), {}), DType::Bool);
    Tensors next = branch(
        goes_on, [&] { return body(values); }, [&] { return values; });
    next.push_back(goes_on);
    return next;
  };
  Tensors results = loop_while(
      carried, [](const Tensors& values) { return values.back(); }, step);
  results.pop_back();
  return results;
}

class ControlFlow {
 public:
  ControlFlow(const Operator& op, const Args& args, const Graph& source, const LowerBlock& lower)
      : args_(op, args), source_(source), lower_(lower) {}

  /// `cond(predicate, if_true, if_false, operands)`
  Tensors cond() const {
    args_.require_consumed(4);
    const Args operands = joined({}, args_.get<Arg>(3));
    return branch(
        args_.get<Tensor>(0), [&] { return run(1, operands); }, [&] { return run(2, operands); });
  }

  /// `while_loop(condition, body, carried, others)`
  Tensors while_loop() const {
    args_.require_consumed(4);
    const auto others = args_.get<Arg>(3);
    const auto condition = [&](const Tensors& carried) {
      const Tensors verdict = run(0, joined(carried, others));
      require(verdict.size() == 1, "the loop's condition must be one value");
      return verdict[0];
    };
    const auto body = [&](const Tensors& carried) { return run(1, joined(carried, others)); };
    // A symbol has one value in a scope, so a subgraph that binds one cannot be lowered twice.
    // Loops within conditions would double the work at each level.
    const bool once = binds_symbols(source_, block_at(0)) || has_while_loop(source_, block_at(0));
    const auto loop = once ? loop_testing_first : loop_while;
    return loop(args_.get<Tensors>(2), condition, body);
  }

  /// `map_impl(body, sequences, others)`
  Tensors map() const {
    args_.require_consumed(3);
    return over_rows({}, args_.get<Tensors>(1), args_.get<Arg>(2));
  }

  /// `scan(body, initial, sequences, others)`
  Tensors scan() const {
    args_.require_consumed(4);
    return over_rows(args_.get<Tensors>(1), args_.get<Tensors>(2), args_.get<Arg>(3));
  }

  /// `associative_scan(combine, sequences, others)`, one row after the other.
  Tensors associative_scan() const {
    args_.require_consumed(3);
    const auto sequences = args_.get<Tensors>(1);
    require(!sequences.empty(), "there is nothing to loop over");
    const Dim length = sequences[0].size(0);
    if (surely(length <= 1)) return sequences;
    require(surely(length > 0), "its sequences may be empty");
    const Tensors first = rows_at(sequences, 0);
    const Tensors outputs = loop_over(length - 1, first, [&](Dim step, Tensors inputs) {
      for (const Tensor row : rows_at(sequences, step + 1)) inputs.push_back(row);
      const Tensors totals = run(0, joined(inputs, args_.get<Arg>(2)));
      Tensors carried_and_rows = totals;
      carried_and_rows.insert(carried_and_rows.end(), totals.begin(), totals.end());
      return carried_and_rows;
    });
    require(outputs.size() == 2 * first.size(), "its subgraph gives another number of results");
    Tensors results;
    for (size_t i = 0; i < first.size(); ++i)
      results.push_back(cat({unsqueeze(first[i], 0), outputs[first.size() + i]}, 0));
    return results;
  }

 private:
  BlockId block_at(size_t position) const {
    const BlockId block = args_.get<Arg>(position).block();
    require(static_cast<bool>(block), "a subgraph is missing");
    return block;
  }

  Tensors run(size_t position, const Args& inputs) const {
    return lower_(block_at(position), inputs);
  }

  Tensors over_rows(const Tensors& initial, const Tensors& sequences, const Arg& others) const {
    require(!sequences.empty(), "there is nothing to loop over");
    return loop_over(sequences[0].size(0), initial, [&](Dim step, Tensors inputs) {
      for (const Tensor row : rows_at(sequences, step)) inputs.push_back(row);
      return run(0, joined(inputs, others));
    });
  }

  RuleArguments args_;
  const Graph& source_;
  const LowerBlock& lower_;
};

}  // namespace

Tensors lower_control_flow(const Operator& op, const Args& args, const Graph& source,
                           const LowerBlock& lower) {
  const ControlFlow flow(op, args, source, lower);
  if (op.name == "higher_order::cond") return flow.cond();
  if (op.name == "higher_order::while_loop") return flow.while_loop();
  if (op.name == "higher_order::map_impl") return flow.map();
  if (op.name == "higher_order::scan") return flow.scan();
  if (op.name == "higher_order::associative_scan") return flow.associative_scan();
  require(!op.name.starts_with("higher_order::auto_functionalized"),
          "it calls a custom operator that writes to its arguments");
  throw Refusal{"there is no rule", kNoRule};
}

}  // namespace pt2c
