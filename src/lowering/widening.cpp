#include "lowering/widening.h"

#include <algorithm>

#include "base/text.h"
#include "ops/float8.h"

namespace pt2c {
namespace {

constexpr std::string_view kMovers =
    "_assert_tensor_metadata _scaled_mm cat clone contiguous detach embedding expand flatten index "
    "index_select permute reshape select slice squeeze sym_size t transpose unsqueeze view";

bool is_widened_float8(DType dtype) { return is_float8(dtype) && dtype != DType::Float8E8M0FNU; }

bool is_cast(const Node& node) {
  return is_one_of(node.op->base_name(), "aten::to aten::_to_copy aten::type_as") &&
         node.op->has_schema() && node.args[0].value() && node.results.size() == 1 &&
         node.results[0];
}

void widen(Graph& saved, bool (*is_narrow)(DType)) {
  const auto widened = [&](ValueId id) {
    return is_narrow(saved.dtype_of(id)) ? DType::Float32 : saved.dtype_of(id);
  };
  for (size_t i = 0; i < saved.node_count(); ++i) {
    Node& node = saved[NodeId(i)];
    if (!is_cast(node)) continue;
    const ValueId from = node.args[0].value();
    // What was a copy stays one, or a write to it would reach the operand.
    if (saved.dtype_of(from) == saved.dtype_of(node.results[0]) ||
        widened(from) != widened(node.results[0]))
      continue;
    node.op = &saved.context().operator_named("aten::clone");
    node.args = {from, Arg()};
  }
  for (size_t i = 0; i < saved.value_count(); ++i) {
    const ValueId id(i);
    if (!is_narrow(saved.dtype_of(id))) continue;
    if (const Constant* weight = saved.constant_of(id)) {
      // float16 holds every float8, and is what a file then stores.
      const Constant stored = is_float8(weight->dtype) ? weight->cast_to(DType::Float16) : *weight;
      saved.set_constant(id, stored.cast_to(DType::Float32));
    }
    saved[id].type = saved.context().intern({DType::Float32, saved.type_of(id).shape});
  }
  saved.replace_uses([&](Arg& leaf) {
    if (leaf.is(Arg::Kind::DType) && is_narrow(leaf.dtype())) leaf = DType::Float32;
  });
}

}  // namespace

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

  widen(saved, [](DType dtype) { return dtype == DType::BFloat16; });
}

void widen_float8(Graph& saved) {
  const auto is_narrow = [&](ValueId id) { return id && is_widened_float8(saved.dtype_of(id)); };
  bool is_found = false;
  bool needs_bits = false;
  for_each_value(saved.main().outputs,
                 [&](ValueId id) { needs_bits = needs_bits || is_narrow(id); });
  for (const ValueId id : saved.main().inputs)
    needs_bits = needs_bits || (is_narrow(id) && saved.constant_of(id) == nullptr);
  saved.for_each_node([&](const Node& node) {
    bool touches = std::ranges::any_of(node.results, is_narrow);
    for_each_value(node.args, [&](ValueId id) { touches = touches || is_narrow(id); });
    const bool keeps_values = node.op->name != "aten::view.dtype" &&
                              is_one_of(after(node.op->base_name(), "aten::"), kMovers);
    is_found = is_found || touches;
    needs_bits = needs_bits || (touches && !keeps_values && !is_cast(node));
  });
  if (!is_found || needs_bits) return;
  std::vector<std::pair<NodeId, DType>> roundings;
  for (size_t i = 0; i < saved.node_count(); ++i) {
    const Node& node = saved[NodeId(i)];
    if (is_cast(node) && is_narrow(node.results[0]))
      roundings.emplace_back(NodeId(i), saved.dtype_of(node.results[0]));
  }
  widen(saved, is_widened_float8);
  for (const auto& [id, dtype] : roundings) {
    saved[id].op = &saved.context().operator_named(kRoundToFloat8);
    saved[id].args = {saved[id].args[0], dtype};
  }
}

}  // namespace pt2c
