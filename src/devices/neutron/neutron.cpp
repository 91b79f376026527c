// NXP's eIQ Neutron NPU in the i.MX RT700, as ExecuTorch's NeutronPartitioner sees it.
// docs/neutron.md lists the constraints, and where pt2c differs on purpose.

#include <algorithm>
#include <cmath>

#include "devices/neutron/form.h"
#include "devices/neutron/layers.h"
#include "quant/arguments.h"
#include "quant/groups.h"
#include "quant/memory_order.h"

namespace pt2c::npu {
namespace nxp {
namespace {

using quant::Quantization;

constexpr double kNoBound = HUGE_VAL;
constexpr size_t kHighestViewRank = 7;
constexpr int64_t kMostSoftmaxChannels = 2040;
constexpr int64_t kMostSoftmaxPositions = 4096;
constexpr int64_t kMostSoftmaxElements = 524288;

void keeps_quantization(Layer& layer) {
  require_activations(layer);
  layer.require_shared_quantization(layer.input());
}

void reduction(Layer& layer) {
  layer.require(layer.node().op->name != "aten::mean", "list every axis in `dim`",
                "it has no `dim` argument");
  keeps_quantization(layer);
}

void neg(Layer& layer) {
  require_activations(layer);
  const Quantization* grid = layer.quantization(layer.input());
  layer.require(grid == nullptr || !grid->axis, "quantise it per tensor",
                "its input is quantised per channel");
}

std::pair<double, double> bounds_of(const Layer& layer) {
  if (layer.stem().starts_with("relu")) return {0, layer.stem() == "relu6" ? 6 : kNoBound};
  const auto bound = [&](std::string_view name, std::string_view in_hardtanh, double otherwise) {
    const Arg& arg = layer.arg(layer.stem() == "hardtanh" ? in_hardtanh : name);
    return arg.is_number() ? arg.real() : otherwise;
  };
  return {bound("min", "min_val", -kNoBound), bound("max", "max_val", kNoBound)};
}

/// Four pairs of bounds are activations of Neutron's own. Others become a minimum and a maximum.
void clamp(Layer& layer) {
  const auto [low, high] = bounds_of(layer);
  const bool is_activation =
      high == 1 ? low == 0 || low == -1 : low == 0 && (high == 6 || high == kNoBound);
  require_activations(layer);
  layer.require(std::isfinite(low) || std::isfinite(high), "remove it", "it has no finite bound");
  if (!is_activation) layer.require_shared_quantization(layer.input());

  const Quantization* from = layer.quantization(layer.input());
  const Quantization* to = layer.quantization(layer.result());
  if (layer.verdict().refusal || from->axis || !from->passes_through(*to)) return;
  const int64_t lowest = from->code_of(low, 0);
  const bool cuts_no_code = lowest == from->min && from->code_of(high, 0) == from->max;
  if (is_activation && (cuts_no_code || (high == kNoBound && lowest == from->max))) {
    layer.verdict().refusal_if_alone = {
        fmt::format("it would be alone in its partition, and its quantisation ({}) leaves it {}",
                    to_string(*from), cuts_no_code ? "nothing to cut" : "only one result"),
        "it will join an operator beside it once that runs on the NPU"};
  }
}

void binary(Layer& layer) {
  const ValueId first = layer.input();
  const ValueId second = layer.node().args[1].value();
  layer.require_quantized("first operand", first, kActivations);
  layer.require_quantized("second operand", second, kActivations);
  layer.require_quantized("result", layer.result(), kActivations);
  const Arg& alpha = layer.arg("alpha");
  layer.require(alpha.is_none() || quant::is_number(alpha, 1), "multiply in a step of its own",
                "its alpha is {}, and not 1", to_string(alpha));
  const Dim count = product(layer.shape(layer.result()));
  if (product(layer.shape(first)).is(count) || product(layer.shape(second)).is(count)) return;
  layer.require(false, "expand one operand to the shape of the result",
                "it broadcasts both operands, {} and {}", to_string(layer.shape(first)),
                to_string(layer.shape(second)));
}

void extremum(Layer& layer) {
  binary(layer);
  for (const ValueId operand : layer.operands()) layer.require_shared_quantization(operand);
}

void cat(Layer& layer) {
  for (const ValueId operand : layer.operands()) {
    // Lowering drops empty ones.
    if (product(layer.shape(operand)).is(0)) continue;
    layer.require_quantized("input", operand, kActivations);
    layer.require_shared_quantization(operand);
  }
  layer.require_quantized("result", layer.result(), kActivations);
}

void softmax(Layer& layer, bool is_image) {
  constexpr std::string_view kSplit = "apply it to slices, and concatenate the results";
  require_activations(layer);
  const size_t rank = layer.rank(layer.input());
  const int64_t channel_axis = is_image ? 1 : static_cast<int64_t>(rank) - 1;
  layer.require(
      quant::axes_of(layer.arg("dim"), rank) == Ints{channel_axis},
      "permute the axis into that place, and back afterwards",
      "it runs along axis {}, and Neutron holds the channels of this tensor along axis {}",
      to_string(layer.arg("dim")), channel_axis);
  const Dim channels = layer.size(layer.input(), channel_axis);
  const Dim elements = product(layer.shape(layer.input()));
  layer.require_at_most("number of channels", channels, kMostSoftmaxChannels,
                        "use fewer, or leave the softmax out if only the largest matters");
  layer.require_at_most("number of positions", elements / max(channels, 1), kMostSoftmaxPositions,
                        kSplit);
  layer.require_at_most("number of elements", elements, kMostSoftmaxElements, kSplit);
}

void resize(Layer& layer) {
  require_activations(layer);
  layer.require(static_sizes(layer.shape(layer.result())).has_value(), "export with static shapes",
                "its shape is dynamic");
  // With aligned corners it is the gaps between the samples that are multiplied.
  const int ends = layer.arg("align_corners").boolean() ? 1 : 0;
  for (const int axis : {-2, -1}) {
    const Dim from = layer.size(layer.input(), axis);
    const Dim to = layer.size(layer.result(), axis);
    bool is_known_scale = false;
    for (const int scale : {1, 2, 4, 8}) is_known_scale |= (to - ends).is((from - ends) * scale);
    layer.require(is_known_scale && !from.is(ends), "resize in steps that have these scales",
                  "it resizes {} to {}{}, which is no scale of 1, 2, 4 or 8", to_string(from),
                  to_string(to), ends == 1 ? " with aligned corners" : "");
  }
}

void pad(Layer& layer) {
  const std::string_view mode = layer.stem() == "pad" ? layer.arg("mode").text() : "constant";
  layer.require(mode == "constant" || mode == "reflect", "pad with a constant or by reflection",
                "its mode is \"{}\"", mode);
  (mode == "constant" ? keeps_quantization : require_activations)(layer);
}

void slice(Layer& layer) {
  require_activations(layer);
  layer.require_at_most("step", quant::item(layer.arg("step"), 0, 1), 1,
                        "reshape, so that a slice without a step takes the same elements");
  layer.require(!product(layer.shape(layer.result())).is(0), "remove it", "its result is empty");
}

void permute(Layer& layer) {
  if (!layer.index().is_effectively_static(layer.input())) {
    keeps_quantization(layer);
    return;
  }
  layer.require_quantized("input", layer.input(), kIntegers);
  layer.require_quantized("result", layer.result(), kIntegers);
  layer.require_shared_quantization(layer.input());
  layer.verdict().refusal_if_alone = {"it would be alone in its partition, and permutes a constant",
                                      "store the constant in the order in which it is used"};
}

bool moves(const Forms& forms, NodeId id) {
  return id && (forms[id.index] == Form::View || forms[id.index] == Form::Clone);
}

/// Views and clones move codes of any width, and several may share one cluster.
void view_or_clone(Layer& layer, const Forms& forms) {
  const quant::Index& index = layer.index();
  const auto stays_in_cluster = [&](NodeId user) {
    return moves(forms, user) ||
           (index.family(user) == quant::Family::Quantize && index.quantization(user) != nullptr);
  };
  const std::span<const NodeId> users = index.users(layer.result());
  if (!moves(forms, index.producer(layer.input()))) {
    layer.require_quantized("input", layer.input(), kIntegers);
  }
  if (index.is_output(layer.result()) ||
      !std::all_of(users.begin(), users.end(), stays_in_cluster)) {
    layer.require_quantized("result", layer.result(), kIntegers);
  }
  layer.require_at_most("result's rank", layer.rank(layer.result()), kHighestViewRank,
                        "merge some axes");
  layer.require(!layer.arg("train").boolean(), "call .eval() before exporting",
                "it is in training mode");

  // An exported permute is a view, which the next copy puts in order. In Edge it copies by itself.
  const bool follows_permute =
      index.family(index.producer(index.source(layer.input()))) == quant::Family::Permute;
  const auto is_channels_last = [&](ValueId id) {
    return !follows_permute && quant::is_channels_last(index.graph(), id);
  };
  layer.require(quant::family_of(*layer.node().op) == quant::Family::Reshape ||
                    !is_channels_last(layer.result()),
                "leave the copy out, or make it contiguous", "its result is channels-last");
  layer.verdict().is_idle = !is_channels_last(layer.input());
}

void constrain(Layer& layer, Form form, const Forms& forms, bool is_image) {
  switch (form) {
    case Form::None:
      return layer.require(false, "rewrite it with operators of `pt2c ops --target neutron`",
                           "Neutron has no such operator");
    case Form::Unary:
    case Form::Squash: return require_activations(layer);
    case Form::Neg: return neg(layer);
    case Form::Relu:
    case Form::Hardtanh:
    case Form::Clamp: return clamp(layer);
    case Form::Arithmetic:
    case Form::Prelu: return binary(layer);
    case Form::Extremum: return extremum(layer);
    case Form::Convolution: return convolution(layer);
    case Form::Linear: return linear(layer);
    case Form::Bmm: return bmm(layer);
    case Form::AvgPool: return avg_pool(layer);
    case Form::MaxPool: return max_pool(layer);
    case Form::AdaptivePool: return adaptive_pool(layer);
    case Form::Reduction: return reduction(layer);
    case Form::Softmax: return softmax(layer, is_image);
    case Form::Resize: return resize(layer);
    case Form::Pad: return pad(layer);
    case Form::Slice: return slice(layer);
    case Form::Cat: return cat(layer);
    case Form::Permute: return permute(layer);
    case Form::View:
    case Form::Clone: return view_or_clone(layer, forms);
  }
}

/// No float may cross the boundary, so views and clones that hand each other floats share one fate.
void refuse_broken_clusters(const quant::Index& index, const Forms& forms,
                            const Quantizations& held, Verdicts& verdicts) {
  quant::Groups clusters(verdicts.size());
  for (const NodeId id : index.nodes()) {
    const ValueId input = index.input(id);
    if (moves(forms, id) && index.is_live(id) && moves(forms, index.producer(input)) &&
        held[input.index] == nullptr) {
      clusters.join(index.producer(input).index, id.index);
    }
  }
  std::vector<NodeId> culprits(verdicts.size());
  for (const NodeId id : index.nodes()) {
    NodeId& culprit = culprits[clusters.leader(id.index)];
    if (!culprit && verdicts[id.index].refusal) culprit = id;
  }
  for (const NodeId id : index.nodes()) {
    const NodeId culprit = culprits[clusters.leader(id.index)];
    if (!culprit || verdicts[id.index].refusal) continue;
    verdicts[id.index].refusal = {fmt::format("it shares its cluster with `{}`, which stays there",
                                              index[culprit].origin->name),
                                  verdicts[culprit.index].refusal.help};
  }
}

void judge(const quant::Index& index, Verdicts& verdicts) {
  const Forms forms = forms_of(index);
  const Quantizations held = quantizations_of(index, forms);
  const std::vector<bool> images = images_of(index, forms);
  for (const NodeId id : index.nodes()) {
    if (quant::is_qdq(index.family(id)) || verdicts[id.index].refusal) continue;
    Layer layer(index, id, held, verdicts[id.index]);
    const Form form = forms[id.index];
    bool is_fixed = true;
    for_each_value(index[id].args,
                   [&](ValueId each) { is_fixed &= !index.graph().is_number(each); });
    layer.require(is_fixed || form == Form::None, "export with static shapes",
                  "one of its arguments is not known until run time");
    constrain(layer, form, forms, layer.input() && images[layer.input().index]);
  }
  refuse_broken_clusters(index, forms, held, verdicts);
}

bool has_operator(const Operator& op) {
  return form_of(op) != Form::None || quant::is_qdq(quant::family_of(op));
}

}  // namespace
}  // namespace nxp

Npu neutron() {
  return {"neutron", "able to use the Neutron NPU",
          "quantise it with ExecuTorch's NeutronQuantizer, and export the result",
          nxp::has_operator, nxp::judge};
}

}  // namespace pt2c::npu
