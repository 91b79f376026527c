// Edge's spellings of the operators that choose a memory order, which changes no value.

#include "ops/ops.h"

namespace pt2c {

void add_dim_order_rules(RuleSet& rules) {
  using Order = const Arg&;
  rules.add("dim_order_ops::_clone_dim_order", [](Tensor x, Order) { return x; }).also_complex();
  rules
      .add("dim_order_ops::_to_dim_order_copy",
           [](Tensor x, MaybeDType dtype, Order) { return cast(x, dtype); })
      .also_complex();
  rules.add("dim_order_ops::_empty_dim_order", [](const Shape& shape, MaybeDType dtype, Order) {
    return full(shape, 0, dtype.value_or(DType::Float32));
  });
}

}  // namespace pt2c
