// Branches, loops and checks.

#include "ops/core/control.h"

#include "formats/litert/op.h"
#include "formats/while_loop.h"
#include "ir/builder.h"
#include "lowering/nan_checks.h"
#include "ops/core/check.h"

namespace pt2c::litert {
namespace {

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
  rules.add(kLoop, WhileLoop{with_blocks, "WHILE", kSplice, with_row});
  rules.add(kCheck, gather_or_fail);
}

}  // namespace pt2c::litert
