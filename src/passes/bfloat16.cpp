#include "passes/bfloat16.h"

#include "base/text.h"

namespace pt2c {

void widen_bfloat16(Graph& saved) {
  bool has_layer = false;
  bool needs_bits = false;
  saved.for_each_node([&](const Node& node) {
    const std::string_view op = after(node.op->base_name(), "aten::");
    needs_bits =
        needs_bits || node.autocast || node.op->name.ends_with("view.dtype") ||
        is_one_of(op, "view_copy nextafter") ||
        (!node.op->has_schema() && !node.op->is_builtin() && node.op->domain() != "higher_order");
    if (!is_one_of(op, "linear embedding addmm conv1d conv2d convolution")) return;
    for_each_value(node.args, [&](ValueId id) {
      has_layer =
          has_layer || (saved.constant_of(id) != nullptr && saved.dtype_of(id) == DType::BFloat16);
    });
  });
  if (!has_layer || needs_bits) return;

  for (size_t i = 0; i < saved.value_count(); ++i) {
    const ValueId id(i);
    if (saved.dtype_of(id) != DType::BFloat16) continue;
    if (const Constant* weight = saved.constant_of(id))
      saved.set_constant(id, weight->cast_to(DType::Float32));
    saved[id].type = saved.context().intern({DType::Float32, saved.type_of(id).shape});
  }
  saved.replace_uses([](Arg& leaf) {
    if (leaf == Arg(DType::BFloat16)) leaf = DType::Float32;
  });
}

}  // namespace pt2c
