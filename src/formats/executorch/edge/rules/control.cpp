// Control flow stays structured in Edge. It becomes jumps when the program is emitted.

#include "ops/core/control.h"

#include "formats/executorch/edge/op.h"
#include "formats/executorch/edge/scalars.h"
#include "ir/builder.h"
#include "partition/delegation.h"

namespace pt2c::edge {
namespace {

Tensors emit_control(Args args) {
  return Builder::current().emit_unshared({&current_operator(), std::move(args)}, result_types());
}

/// In Edge, a loop has one more argument: the tensors that its rows are stacked into.
Tensors loop(std::optional<Dim> count, Tensor condition, const Tensors& carried, const Arg& body) {
  const Types& results = result_types();
  Tensors stacks;
  for (size_t i = carried.size(); i < results.size(); ++i) {
    const auto& [dtype, shape, is_number, size] = results[i];
    const Ints order = axis_range(0, static_cast<int64_t>(shape.size()));
    stacks.push_back(Op("dim_order_ops::_empty_dim_order", {shape, dtype, {}, {}, {}, order})
                         .shaped(dtype, shape));
  }
  return emit_control({count ? runtime_int(*count) : Arg(), condition, carried, body, stacks});
}

}  // namespace

void add_control_rules(RuleSet& rules) {
  add_for_any_arguments(rules, kIf, [] { return emit_control(current_arguments()); });
  rules.add(kLoop, loop);
  add_for_any_arguments(rules, kDelegate, [] { return emit_control(current_arguments()); });
}

}  // namespace pt2c::edge
