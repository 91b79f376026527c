// An image operator is called channels-last, and the transpose of its result is put off for as long
// as the operators after it take any layout. Where the next image operator is reached, the two
// transposes cancel. One that is not put off is simply there, and is swept away if nothing uses it.

#include <algorithm>
#include <unordered_map>

#include "base/text.h"
#include "ops/fused.h"
#include "ops/ops.h"
#include "ops/quantized/affine.h"
#include "passes/passes.h"
#include "passes/permuted.h"

namespace pt2c {
namespace {

/// What an operator asks of the layout of its operands.
enum class Need : uint8_t { AsRecorded, ChannelsLast, Elementwise, Axes };

Need need_of(std::string_view op) {
  static const auto kNeeds = [] {
    std::unordered_map<std::string_view, Need> needs{{kQuantize, Need::Elementwise},
                                                     {kDequantize, Need::Elementwise},
                                                     {kFakeQuantizeDynamically, Need::Elementwise}};
    const auto add = [&](Need need, std::string_view ops) {
      for (const std::string_view each : split(ops, ' ')) needs[each] = need;
    };
    add(Need::ChannelsLast,
        "aten::convolution aten::max_pool2d_with_indices aten::avg_pool2d "
        "aten::upsample_bilinear2d.vec aten::upsample_nearest2d.vec");
    add(Need::Elementwise,
        "aten::add.Tensor aten::sub.Tensor aten::mul.Tensor aten::div.Tensor aten::maximum "
        "aten::minimum aten::pow.Tensor_Tensor aten::neg aten::abs aten::floor aten::ceil "
        "aten::round aten::reciprocal aten::sqrt aten::rsqrt aten::exp aten::log aten::log1p "
        "aten::sin aten::cos aten::tanh aten::erf aten::sigmoid aten::relu aten::hardtanh "
        "aten::clamp aten::gelu aten::hardswish aten::leaky_relu aten::_prelu_kernel aten::elu "
        "aten::_to_copy aten::where.self aten::lt.Tensor aten::le.Tensor aten::eq.Tensor");
    add(Need::Axes,
        "aten::view aten::permute aten::cat aten::slice.Tensor aten::split_with_sizes "
        "aten::constant_pad_nd aten::index_select aten::mean.dim aten::sum.dim_IntList");
    return needs;
  }();
  const auto found = kNeeds.find(op);
  return found == kNeeds.end() ? Need::AsRecorded : found->second;
}

/// For each value, whether a transpose awaits it, which one that is put off would merge with.
std::vector<bool> awaited_by_transposes(const Graph& graph) {
  std::vector<const Node*> nodes;
  graph.for_each_node([&](const Node& node) { nodes.push_back(&node); });
  std::vector<bool> is_awaited(graph.value_count());
  const auto awaited = [&](ValueId id) { return is_awaited[id.index]; };
  for (auto each = nodes.rbegin(); each != nodes.rend(); ++each) {
    const Node& node = **each;
    const Need need = need_of(node.op->name);
    const bool transposes = need == Need::ChannelsLast || node.op->name == "aten::permute";
    if (transposes || (need != Need::AsRecorded && std::ranges::any_of(node.results, awaited)))
      for_each_value(node.args, [&](ValueId id) { is_awaited[id.index] = true; });
  }
  return is_awaited;
}

/// The amounts of a `constant_pad_nd` of `x`, for its base.
Args padding_of_base(const Permuted& x, Args pad) {
  pad.resize(2 * x.axes.size(), 0);
  Args moved(pad.size());
  for (size_t axis = 0; axis < x.axes.size(); ++axis)
    std::copy_n(pad.end() - 2 * (axis + 1), 2, moved.end() - 2 * (x.axes[axis] + 1));
  return moved;
}

/// A filter for sequences as one for images of one row. Codes stay behind their dequantize.
Tensor with_one_row(Tensor weight) {
  constexpr size_t kChannelAxis = 3;
  const Dispatcher::Call* source = Dispatcher::current().producer_of(weight);
  if (source == nullptr || !is_one_of(source->op->name, kDequantizers) ||
      (source->op->name == kDequantizeChannels && !source->args[kChannelAxis].dim().is(0))) {
    return unsqueeze(weight, 2);
  }
  Args args = source->args;
  args[0] = unsqueeze(tensor_of(args[0]), 2);
  return call(source->op->name, args);
}

class LayoutPass {
 public:
  explicit LayoutPass(const Graph& source)
      : source_(source), uses_(source.use_counts()), is_awaited_(awaited_by_transposes(source)) {}

  std::optional<Tensors> replace(const Node& node, const Args& args) {
    const Need need = need_of(node.op->name);
    if (need == Need::AsRecorded) return std::nullopt;
    if (need == Need::ChannelsLast) return image_operator(node, args);
    if (need == Need::Elementwise || node.op->name == "aten::cat")
      return joint_operator(node, args);
    const Tensor x(args[0].value());
    const auto known = deferred_.find(x.id().index);
    if (node.op->name == "aten::permute") {
      // An input is better quantised before it is transposed.
      const bool is_input =
          source_.producer_of(calls::Permute{node.args}.input.value()) == nullptr &&
          !is_constant(x);
      if (known == deferred_.end() && !is_awaited(node) && !is_input) return std::nullopt;
      Permuted y = known != deferred_.end() ? known->second : Permuted{x, axis_range(0, x.rank())};
      Ints axes;
      for (const int64_t axis : calls::Permute{args}.axes) axes.push_back(y.base_axis(axis));
      return Tensors{defer({y.base, axes})};
    }
    return known == deferred_.end() ? std::nullopt : along_axes(node, args, known->second);
  }

 private:
  bool is_awaited(const Node& node) const {
    return std::ranges::any_of(node.results, [&](ValueId id) { return is_awaited_[id.index]; });
  }
  const Type& type_of(const Node& node) const { return source_.type_of(node.results[0]); }

  Tensor defer(const Permuted& x) {
    const Tensor value = permute(x.base, x.axes);
    // An older value is one that the transpose has cancelled to.
    if (x.base.id() < value.id() && !is_constant(value))
      deferred_.insert_or_assign(value.id().index, x);
    return value;
  }

  Tensor aligned(const Permuted& like, Tensor x) const {
    const auto known = deferred_.find(x.id().index);
    const bool is_at_hand = known != deferred_.end() && known->second.axes == like.axes;
    return is_at_hand ? known->second.base : like.align(x);
  }

  /// Makes the node's call with `args`, which are in the order of the base of `like`.
  Tensors call_like(const Permuted& like, const Node& node, Args args) {
    Types types;
    for (const ValueId result : node.results) {
      const Type& type = source_.type_of(result);
      types.push_back({type.dtype, like.in_base_order(type.shape)});
    }
    Tensors results = primitive_many(node.op->name, std::move(args), std::move(types));
    for (Tensor& result : results) result = defer({result, like.axes});
    return results;
  }

  Tensor padded_like(const Permuted& like, const calls::Pad& pad) const {
    return call("aten::constant_pad_nd", {aligned(like, tensor_of(pad.input)),
                                          padding_of_base(like, pad.amounts.items()), pad.filler});
  }

  std::optional<Tensors> image_operator(const Node& node, const Args& args) {
    Tensor x(args[0].value());
    Type type = type_of(node);
    FusedCall fused{node.op->name, args, true};
    const bool is_convolution = fused.op == "aten::convolution";
    const bool is_sequence = is_convolution && x.rank() == 3;
    if (compute_type(x.dtype()) != DType::Float32 || (x.rank() != 4 && !is_sequence))
      return std::nullopt;
    if (node.results.size() > 1) {
      if (uses_[node.results[1].index] > 0) return std::nullopt;
      fused.op = "aten::max_pool2d";
    }
    const Permuted like{{}, to_channels_first(x.rank())};
    // A padding comes after the transpose, where the operator may take it in.
    const Args* pad =
        deferred_.contains(x.id().index) ? nullptr : made_by("aten::constant_pad_nd", x);
    x = pad == nullptr ? aligned(like, x) : padded_like(like, calls::Pad{*pad});
    type.shape = like.in_base_order(type.shape);
    Shape shape = type.shape;
    if (is_sequence) {
      x = unsqueeze(x, 1);
      shape.insert(shape.begin() + 1, 1);
      const calls::Convolution conv{args};
      fused.args = {x,
                    with_one_row(tensor_of(conv.weight)),
                    conv.bias,
                    Shape{1, conv.stride[0]},
                    Shape{0, conv.padding[0]},
                    Shape{1, conv.dilation[0]},
                    conv.is_transposed,
                    Shape{0, conv.output_padding[0]},
                    conv.groups};
    }
    fused.input() = x;
    const Tensor y = defer({reshape(fused.emit({type.dtype, shape}), type.shape), like.axes});
    return Tensors(node.results.size(), y);
  }

  /// Takes the layout of an operand if the others have it too, or if the result is wanted in it.
  std::optional<Tensors> joint_operator(const Node& node, Args args) {
    const Shape& shape = type_of(node).shape;
    const bool is_cat = node.op->name == "aten::cat";
    const Permuted* like = nullptr;
    bool all_agree = true;
    for_each_value(args, [&](ValueId id) {
      const Tensor x(id);
      if (is_constant(x) || !(is_cat || same(x.shape(), shape))) return;
      const auto known = deferred_.find(id.index);
      if (like == nullptr && known != deferred_.end()) like = &known->second;
      all_agree = all_agree && known != deferred_.end() && known->second.axes == like->axes;
    });
    if (like == nullptr || !(all_agree || is_awaited(node))) return std::nullopt;
    const Permuted layout = *like;
    for (Arg& arg : args) {
      arg.replace_leaves([&](Arg& leaf) {
        if (leaf.value()) leaf = aligned(layout, Tensor(leaf.value()));
      });
    }
    if (is_cat) calls::AlongAxis(args).axis = layout.base_axis(node.arg("dim"));
    return call_like(layout, node, std::move(args));
  }

  std::optional<Tensors> along_axes(const Node& node, Args args, const Permuted x) {
    const std::string_view op = node.op->name;
    args[0] = x.base;
    if (op == "aten::view") {
      const std::optional<Permuted> y = x.reshaped(type_of(node).shape, is_awaited(node));
      return y ? std::optional(Tensors{defer(*y)}) : std::nullopt;
    }
    if (op == "aten::mean.dim" || op == "aten::sum.dim_IntList") return reduction(node, args, x);
    if (op == "aten::constant_pad_nd") {
      const calls::Pad pad{args};
      args = {x.base, padding_of_base(x, pad.amounts.items()), pad.filler};
    } else {
      if (type_of(node).shape.size() != x.axes.size()) return std::nullopt;
      Arg& axis = op == "aten::split_with_sizes" ? args.back() : calls::AlongAxis(args).axis;
      axis = x.base_axis(axis);
    }
    return call_like(x, node, std::move(args));
  }

  /// Only over axes that are neighbours in memory, as kernels have it.
  std::optional<Tensors> reduction(const Node& node, const Args& args, const Permuted& x) {
    Ints axes = calls::Reduction{args}.axes;
    for (int64_t& axis : axes) axis = x.base_axis(axis);
    std::ranges::sort(axes);
    if (axes.empty() || axes.back() - axes[0] >= std::ssize(axes)) return std::nullopt;
    const Permuted kept{pt2c::reduction(node.op->name, x.base, axes, true), x.axes};
    if (calls::Reduction{args}.keeps_axes) return Tensors{defer(kept)};
    const std::optional<Permuted> y = kept.reshaped(type_of(node).shape, false);
    return Tensors{y ? defer(*y) : reshape(defer(kept), type_of(node).shape)};
  }

  const Graph& source_;
  std::vector<uint32_t> uses_;
  std::vector<bool> is_awaited_;
  /// By the index of a value of the new graph.
  std::unordered_map<uint32_t, Permuted> deferred_;
};

}  // namespace

Lowered lay_out_channels_last(const Program& program, const Target& canonical) {
  LayoutPass pass(program.graph);
  return rewrite(program, canonical, {.node = [&](const Node& node, const Args& args) {
                   return pass.replace(node, args);
                 }});
}

}  // namespace pt2c
