// Branches, loops and checks.

#include "ops/core/control.h"

#include "formats/coreai/op.h"
#include "formats/while_loop.h"
#include "ir/builder.h"
#include "lowering/nan_checks.h"
#include "ops/core/check.h"

namespace pt2c::coreai {
namespace {

Tensors with_blocks(std::string_view name, const Tensors& inputs, const Args& blocks,
                    const Types& results) {
  Builder& builder = Builder::current();
  Node node = make_node(builder.context(), name, Args(inputs.begin(), inputs.end()));
  node.args.insert(node.args.end(), blocks.begin(), blocks.end());
  return builder.emit_unshared(std::move(node), results);
}

Tensors if_else(Tensor condition, const Arg& then, const Arg& otherwise) {
  return with_blocks(kIfElse, {condition}, {then, otherwise}, result_types());
}

Tensor with_row(Tensor rows, Tensor row, Tensor step) {
  return Op("scatter_nd", {rows},
            {reshape(saturated(step, DType::Int32), {1, 1}), unsqueeze(row, 0)})
      .like(rows);
}

/// No operator raises an error, but a gather fails beyond its table.
Tensors gather_or_fail(Tensor condition, std::string_view /*message*/) {
  if (carry_check(condition)) return {};
  const Tensor index = reshape(cast(!condition, DType::Int32), {1, 1});
  const Tensor zero = Op("gather_nd", {full({1}, 0, DType::Float32)}, {index}).shaped({1});
  return Builder::current().emit({&current_operator(), {zero}}, {});
}

}  // namespace

void add_control_rules(RuleSet& rules) {
  rules.add(kIf, if_else);
  rules.add(kLoop, WhileLoop{with_blocks, kWhile, kSplice, with_row});
  rules.add(kCheck, gather_or_fail);
}

}  // namespace pt2c::coreai
