#include "calibration/integer_plan.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "ops/calls.h"
#include "ops/quantized/affine.h"

namespace pt2c {

std::optional<bool> is_calibrated_whole(const Operator& op) {
  if (is_one_of(op.name, "aten::hardswish aten::silu aten::leaky_relu")) return true;
  const bool has_primitives = contains(op.name, "pool") || contains(op.name, "upsample") ||
                              is_one_of(op.name, "aten::hardsigmoid aten::relu6 aten::pad");
  return has_primitives ? std::optional(false) : std::nullopt;
}

bool is_layer(const Node& node) {
  return is_one_of(node.op->name, "aten::linear aten::convolution");
}

std::string_view objection_to_integers(const Graph& graph, const Node& layer) {
  const calls::Layer operands(layer.args);
  const Constant* weight = graph.constant_of(operands.weight.value());
  const Constant* bias = graph.constant_of(operands.bias.value());
  if (weight == nullptr || weight->sizes.size() < 2 || weight->numel() == 0 ||
      graph.constant_of(operands.input.value()) != nullptr) {
    return "its weight varies, or its input does not";
  }
  if (weight->dtype != DType::Float32) return "it is not float32";
  if (operands.bias.value() && (bias == nullptr || bias->sizes.size() != 1))
    return "its bias is no constant vector";
  if (layer.op->name == "aten::linear") return {};
  const calls::Convolution conv{layer.args};
  if (weight->sizes.size() > 4) return "it is over three axes";
  return conv.is_transposed && !conv.groups.is(1) ? "it is transposed and grouped" : "";
}

bool IntegerPlan::is_integer_layer(const Graph& graph, const Node& node) const {
  return is_layer(node) && !float_layers.contains(node.origin) &&
         objection_to_integers(graph, node).empty();
}

bool keeps_scale(const Node& node) {
  return is_one_of(node.op->name,
                   "aten::view aten::permute aten::slice.Tensor aten::select.int aten::cat "
                   "aten::split_with_sizes aten::constant_pad_nd aten::max_pool2d_with_indices "
                   "aten::avg_pool2d aten::upsample_nearest2d.vec aten::upsample_bilinear2d.vec");
}

ValueId first_operand(const Node& node) {
  if (node.args.empty()) return {};
  return (node.args[0].items().empty() ? node.args[0] : node.args[0].items()[0]).value();
}

bool is_clamp(const Node& node) {
  return is_one_of(node.op->name, "aten::relu aten::hardtanh aten::clamp");
}

std::pair<double, double> clamp_bounds(const Graph& graph, const Node& clamp) {
  if (clamp.op->name == "aten::relu") return {0, INFINITY};
  const auto bound = [&](const Arg& arg, double absent) -> double {
    if (!arg.value()) return arg.is_none() ? absent : arg.dim().is_static() ? arg.real() : NAN;
    const Constant* known = graph.constant_of(arg.value());
    return known != nullptr && known->numel() == 1 ? known->elements()[0].real : NAN;
  };
  const calls::Clamp bounds{clamp.args};
  return {bound(bounds.low, -INFINITY), bound(bounds.high, INFINITY)};
}

Readers::Readers(const Graph& graph) : nodes_(graph.value_count()), escapes_(graph.value_count()) {
  const auto escape = [&](ValueId id) { escapes_[id.index] = true; };
  for_each_value(graph.main().outputs, escape);
  for (const NodeId id : graph.main().nodes) {
    const Node& node = graph[id];
    if (is_one_of(node.op->name, "pt2c::symbol pt2c::measure aten::sym_size.int")) continue;
    for_each_value(node.args, [&](ValueId read) { nodes_[read.index].push_back(&node); });
    for (const Arg& arg : node.args) {
      if (!arg.block()) continue;
      for_each_value(graph[arg.block()].outputs, escape);
      graph.for_each_node([&](const Node& inner) { for_each_value(inner.args, escape); },
                          arg.block());
    }
  }
}

const Node* Readers::only(ValueId id) const {
  return of(id).size() == 1 && !escapes(id) ? of(id)[0] : nullptr;
}

const Node* Readers::observer_of(const Node& node) const {
  const Node* reader = node.results.empty() ? nullptr : only(node.results[0]);
  if (reader != nullptr && is_clamp(*reader)) reader = only(reader->results[0]);
  return reader != nullptr && reader->op->name == kObserve ? reader : nullptr;
}

}  // namespace pt2c
