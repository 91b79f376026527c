#include "formats/executorch/edge/kernels.h"
#include "formats/executorch/edge/op.h"

namespace pt2c::edge {
namespace {

Tensor view(Tensor x, const Shape& shape) { return Op("aten::view_copy", {x, shape}).result(); }

Tensor convert(Tensor x, DType dtype) {
  constexpr std::string_view kCast = "dim_order_ops::_to_dim_order_copy";
  require(kernel_of(kCast)->dtypes.contains(dtype), "no kernel casts to " + to_string(dtype));
  return Op(kCast, {x, dtype, {}, {}, {}, false, axis_range(0, x.rank())}).result();
}

Tensor broadcast(Tensor x, const Shape& shape) {
  return Op("aten::expand_copy", {x, shape}).result();
}

Tensor size_as_tensor(Dim size) {
  return Op("aten::scalar_tensor", {size, DType::Int64}).shaped(DType::Int64, {});
}

}  // namespace

void add_shape_rules(RuleSet& rules) {
  rules.add("aten::view", view);
  rules.add("aten::_to_copy", convert);
  rules.add("aten::expand", broadcast);
  rules.add("pt2c::size", size_as_tensor);
  add_kernel(rules, "aten::permute", "aten::permute_copy");
  add_kernel(rules, "aten::slice.Tensor", "aten::slice_copy.Tensor");
  add_kernel(rules, "aten::select.int", "aten::select_copy.int");
  add_kernel(rules, "aten::split_with_sizes", "aten::split_with_sizes_copy");
  for (const std::string_view op : {"aten::arange.start_step", "aten::cat", "aten::constant_pad_nd",
                                    "aten::full", "aten::rand", "aten::randn"}) {
    add_kernel(rules, op);
  }
}

}  // namespace pt2c::edge
