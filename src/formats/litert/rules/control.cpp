// Branches, loops and checks.

#include "ops/core/control.h"

#include "formats/litert/op.h"
#include "ir/builder.h"
#include "lowering/nan_checks.h"
#include "ops/core/check.h"

namespace pt2c::litert {
namespace {

Types types_of(const Tensors& values) {
  Types types;
  for (const Tensor x : values) types.push_back(x.type());
  return types;
}

Tensors with_blocks(std::string_view name, const Tensors& inputs, const Args& blocks,
                    const Types& results) {
  Builder& builder = Builder::current();
  Node node{&builder.context().operator_named(std::string(kPrefix) + std::string(name)),
            {inputs, Args(), 1, {}}};
  node.args.insert(node.args.end(), blocks.begin(), blocks.end());
  return builder.emit_unshared(std::move(node), results);
}

Tensors if_else(Tensor condition, const Arg& then, const Arg& otherwise) {
  return with_blocks("IF", {condition}, {then, otherwise}, result_types());
}

Tensor with_row(Tensor rows, Tensor row, Tensor step) {
  const Tensor start =
      cat({reshape(cast(step, DType::Int32), {1}), vector_of(Shape(row.shape().size(), 0))}, 0);
  return Op("DYNAMIC_UPDATE_SLICE", {rows, unsqueeze(row, 0)}, {start}).like(rows);
}

/// WHILE carries the step, the condition, the loop's own values, and room for all of its rows.
Tensors loop(MaybeTensor count, Tensor condition, const Tensors& carried, const Arg& body) {
  Builder& builder = Builder::current();
  const Types& results = result_types();
  Types given;
  for (const Arg& output : builder.graph()[body.block()].outputs)
    given.push_back(tensor_of(output).type());
  Tensors state{cast(0, DType::Int64), condition};
  state.insert(state.end(), carried.begin(), carried.end());
  const auto taken = std::ssize(state);
  for (size_t i = carried.size(); i < results.size(); ++i) {
    Shape shape = given[i + 1].shape;
    shape.insert(shape.begin(), results[i].shape[0]);
    state.push_back(full(shape, 0, results[i].dtype));
  }

  const Types types = types_of(state);
  const BlockId test = builder.block(types, [&](const Tensors& now) {
    return Tensors{count ? now[1] & (now[0] < *count) : now[1]};
  });
  const BlockId step = builder.block(types, [&](const Tensors& now) {
    Tensors next = with_blocks(kSplice, {now.begin(), now.begin() + taken}, {body}, given);
    next.insert(next.begin(), now[0] + 1);
    for (auto i = taken; i < std::ssize(next); ++i) next[i] = with_row(now[i], next[i], now[0]);
    return next;
  });
  Types last{types[0], types[1]};
  last.insert(last.end(), results.begin(), results.end());
  const Tensors all = with_blocks("WHILE", state, {test, step}, last);
  return {all.begin() + 2, all.end()};
}

/// No builtin raises an error, but GATHER_ND fails beyond its table. Its result names the
/// condition.
Tensors gather_or_fail(Tensor condition, std::string_view message) {
  if (carry_check(condition)) return {};
  const Tensor index = reshape(cast(!condition, DType::Int32), {1, 1});
  const Tensor outcome =
      Op("GATHER_ND", {constant(std::vector{0.0}, {1}, DType::Float32)}, {index}).shaped({1});
  Builder& builder = Builder::current();
  std::string_view& name = builder.graph()[outcome.id()].name;
  if (name.empty()) name = builder.context().keep("check failed: " + std::string(message));
  return builder.emit({&current_operator(), {outcome}}, {});
}

}  // namespace

void add_control_rules(RuleSet& rules) {
  rules.add(kIf, if_else);
  rules.add(kLoop, loop);
  rules.add(kCheck, gather_or_fail);
}

}  // namespace pt2c::litert
