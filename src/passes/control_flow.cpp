#include "passes/control_flow.h"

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

class ControlFlow {
 public:
  ControlFlow(const Operator& op, const Args& args, const LowerBlock& lower)
      : args_(op, args), lower_(lower) {}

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
    return loop_while(args_.get<Tensors>(2), condition,
                      [&](const Tensors& carried) { return run(1, joined(carried, others)); });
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

 private:
  Tensors run(size_t position, const Args& inputs) const {
    const BlockId block = args_.get<Arg>(position).block();
    require(static_cast<bool>(block), "a subgraph is missing");
    return lower_(block, inputs);
  }

  Tensors over_rows(const Tensors& initial, const Tensors& sequences, const Arg& others) const {
    require(!sequences.empty(), "there is nothing to loop over");
    return loop_over(sequences[0].size(0), initial, [&](Dim step, Tensors inputs) {
      for (const Tensor row : rows_at(sequences, step)) inputs.push_back(row);
      return run(0, joined(inputs, others));
    });
  }

  RuleArguments args_;
  const LowerBlock& lower_;
};

}  // namespace

Tensors lower_control_flow(const Operator& op, const Args& args, const LowerBlock& lower) {
  const ControlFlow flow(op, args, lower);
  if (op.name == "higher_order::cond") return flow.cond();
  if (op.name == "higher_order::while_loop") return flow.while_loop();
  if (op.name == "higher_order::map_impl") return flow.map();
  if (op.name == "higher_order::scan") return flow.scan();
  throw Refusal{"there is no rule", kNoRule};
}

}  // namespace pt2c
