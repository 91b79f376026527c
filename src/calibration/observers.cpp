// A layer computes on integers. Another node does if it has an integer kernel, its operands are
// quantised anyway, and its result leads on to a layer.

#include <algorithm>

#include "base/text.h"
#include "calibration/integer_plan.h"
#include "kernels/array.h"
#include "ops/fused.h"
#include "ops/ops.h"
#include "ops/quantized/affine.h"

namespace pt2c {
namespace {

/// Below these, a hard swish is 0, and a SiLU nearly.
constexpr double kHardSwishFloor = -3;
constexpr double kSigmoidFloor = -12;

bool is_binary(std::string_view op) {
  return is_one_of(
      op, "aten::add.Tensor aten::sub.Tensor aten::mul.Tensor aten::div.Tensor aten::matmul");
}

/// The arguments that an integer kernel takes quantised.
template <typename List>
auto operands_among(std::string_view op, List& args) {
  return std::span(args).first(is_binary(op) ? 2 : 1);
}

/// A mask's fill value would leave no steps for anything else.
bool is_moderate(const Constant& constant) {
  constexpr int64_t kMostElements = 1 << 22;
  if (constant.numel() > kMostElements || constant.dtype != DType::Float32) return false;
  const Array values(constant);
  return std::ranges::all_of(values.floats(), [](float x) { return std::fabs(x) < 9000; });
}

class Placement {
 public:
  Placement(const Graph& graph, const IntegerPlan& plan)
      : graph_(graph), plan_(plan), readers_(graph), sources_(graph.value_count()) {
    const std::vector<NodeId>& nodes = graph.main().nodes;
    for (const NodeId id : nodes) consider(graph[id]);
    for (auto id = nodes.rbegin(); id != nodes.rend(); ++id) {
      if (!is_worthwhile(graph[*id])) integer_.erase(&graph[*id]);
    }
  }

  std::optional<Tensors> replace(const Node& node, Args args) const {
    if (!integer_.contains(&node)) return std::nullopt;
    const std::string_view op = node.op->name;
    if (op == "aten::div.Tensor") args[1] = 1.0 / tensor_of(args[1]);
    if (op == "aten::mul.Tensor") scale_excitation(args);
    if (op != "aten::_to_copy" && !is_fused(node)) {
      for (Arg& operand : operands_among(op, args))
        operand.replace_leaves([](Arg& leaf) { leaf = observed(tensor_of(leaf)); });
    }
    Tensors results = computed(node, args);
    for (size_t i = 0; i < results.size(); ++i) {
      if (is_stored(node, node.results[i]))
        results[i] = observed(results[i], floor_of(node.results[i]));
    }
    return results;
  }

 private:
  /// The most that is known of how a value is computed, in rising order.
  enum class Source : uint8_t { Float, Unquantized, Linear, Convolution };

  static Tensor observed(Tensor x, double floor = -INFINITY) {
    return made_by(kObserve, x) != nullptr ? x : primitive(kObserve, {x, floor}, x.type());
  }

  /// A layer that works on each channel apart. It lets each have a scale of its own.
  static Tensor by_channel(Tensor x, double factor, double term) {
    const int64_t channels = x.size(1).constant_term();
    const Tensor image = x.rank() == 2 ? observed(reshape(x, {x.size(0), channels, 1, 1})) : x;
    Ints filter(image.rank(), 1);
    filter[0] = channels;
    const Ints ones(image.rank() - 2, 1);
    const Ints none(image.rank() - 2, 0);
    return call("aten::convolution",
                {image, constant(std::vector(channels, factor), filter, DType::Float32),
                 constant(std::vector(channels, term), {channels}, DType::Float32), ones, none,
                 ones, false, none, channels});
  }

  /// A squeeze-and-excitation block multiplies each channel by a number. With a layer on those
  /// numbers, the channels before and after it can have scales of their own.
  static void scale_excitation(Args& factors) {
    if (is_excitation(tensor_of(factors[0]).shape())) std::swap(factors[0], factors[1]);
    Tensor gate = tensor_of(factors[1]);
    if (!is_excitation(gate.shape()) || is_constant(gate) || tensor_of(factors[0]).rank() != 4 ||
        is_excitation(tensor_of(factors[0]).shape())) {
      return;
    }
    double factor = 1;
    const Args* stored = made_by(kObserve, gate);
    if (const Args* product =
            stored != nullptr ? made_by("aten::mul.Tensor", tensor_of((*stored)[0])) : nullptr) {
      const Args* term = made_by(kObserve, tensor_of((*product)[1]));
      if (const auto known = term != nullptr ? known_value(tensor_of((*term)[0])) : std::nullopt)
        std::tie(gate, factor) = std::pair(tensor_of((*product)[0]), *known);
    }
    factors[1] = by_channel(observed(gate), factor, 0);
  }

  static bool is_excitation(const Shape& shape) {
    return shape.size() == 4 && shape[1].is_static() && !shape[1].is(1) &&
           (shape[2] * shape[3]).is(1);
  }

  /// Runtimes have no integer kernel for these, or one that needs one scale for all channels.
  bool is_gated(const Node& node) const {
    if (!is_one_of(node.op->name, "aten::hardswish aten::silu")) return false;
    const Shape& shape = graph_.type_of(node.results[0]).shape;
    return shape.size() >= 2 && shape.size() <= 4 && shape[1].is_static() &&
           (shape.size() == 2 || sources_[node.args[0].value().index] == Source::Convolution);
  }

  Tensors computed(const Node& node, const Args& args) const {
    if (is_gated(node)) {
      const Tensor x = tensor_of(args[0]);
      const Tensor gate =
          node.op->name == "aten::silu"
              ? sigmoid(observed(call("aten::clamp", {by_channel(x, 1, 0), -8.0, 8.0})))
              : call("aten::clamp", {by_channel(x, 1 / 6.0, 0.5), 0.0, 1.0});
      return {x * observed(reshape(observed(gate), x.shape()))};
    }
    Types types;
    for (const ValueId result : node.results) types.push_back(graph_.type_of(result));
    const std::string_view op = node.op->name;
    return primitive_many(op == "aten::div.Tensor" ? "aten::mul.Tensor" : op, args, types);
  }

  double floor_of(ValueId id) const {
    const Node* reader = readers_.only(id);
    if (reader == nullptr || !is_gated(*reader)) return -INFINITY;
    return reader->op->name == "aten::silu" ? kSigmoidFloor : kHardSwishFloor;
  }

  /// Whether the kernel before this clamp does it.
  bool is_fused(const Node& clamp) const {
    const Node* kernel = is_clamp(clamp) ? graph_.producer_of(clamp.args[0].value()) : nullptr;
    return kernel != nullptr && integer_.contains(kernel) &&
           readers_.only(kernel->results[0]) == &clamp &&
           (is_layer(*kernel) || is_one_of(kernel->op->name, kFusable)) && is_bounded(clamp);
  }

  bool is_bounded(const Node& clamp) const {
    const auto [low, high] = clamp_bounds(graph_, clamp);
    return low < high;
  }

  /// Whether the kernel writes `result` as integers.
  bool is_stored(const Node& node, ValueId result) const {
    const Node* reader = readers_.only(result);
    if (graph_.dtype_of(result) != DType::Float32 || (reader != nullptr && is_fused(*reader)))
      return false;
    const Node& kernel = is_fused(node) ? *graph_.producer_of(node.args[0].value()) : node;
    return !plan_.has_float_results || kernel.op->name != "aten::linear";
  }

  /// What its varying operands must at least be, for an operator that has an integer kernel.
  std::optional<Source> needed_source(const Node& node) const {
    const std::string_view op = node.op->name;
    const Source lenient = plan_.avoids_floats ? Source::Float : Source::Linear;
    const auto known = [&](const Arg& arg) {
      const Constant* constant = graph_.constant_of(arg.value());
      return constant != nullptr && constant->numel() == 1 ? constant->elements()[0].real : NAN;
    };
    if ((op == "aten::constant_pad_nd" && known(calls::Pad{node.args}.filler) != 0) ||
        (op == "aten::div.Tensor" && !(std::fabs(known(node.args[1])) > 1e-3)) ||
        (op == "aten::max_pool2d_with_indices" &&
         (!readers_.of(node.results[1]).empty() || readers_.escapes(node.results[1]))) ||
        (is_clamp(node) && !is_bounded(node)) ||
        (is_binary(op) && op != "aten::matmul" && feeds_softmax(node))) {
      return std::nullopt;
    }
    if (keeps_scale(node) || is_clamp(node) || is_gated(node)) return lenient;
    if (plan_.avoids_floats && is_one_of(op,
                                         "aten::matmul aten::_softmax aten::gelu aten::tanh "
                                         "aten::hardswish aten::sum.dim_IntList"))
      return Source::Linear;
    if (op == "aten::matmul" ||
        !(is_binary(op) || is_one_of(op, "aten::mean.dim aten::sigmoid aten::leaky_relu")))
      return std::nullopt;
    return plan_.avoids_floats ? Source::Float : Source::Convolution;
  }

  /// A sum there adds a mask, whatever the samples have.
  bool feeds_softmax(const Node& node) const {
    const auto is_softmax = [&](const Node* reader) {
      return contains(reader->op->name, "softmax") ||
             (reader->op->name == "aten::view" && feeds_softmax(*reader));
    };
    const bool only_scales = is_one_of(node.op->name, "aten::mul.Tensor aten::div.Tensor");
    return !only_scales && std::ranges::any_of(readers_.of(node.results[0]), is_softmax);
  }

  void consider(const Node& node) {
    if (node.results.empty() || graph_.dtype_of(node.results[0]) != DType::Float32) return;
    Source source = Source::Unquantized;
    if (plan_.is_integer_layer(graph_, node)) {
      source = node.op->name == "aten::linear" ? Source::Linear : Source::Convolution;
    } else if (node.op->name == "aten::_to_copy") {
      if (graph_.dtype_of(node.args[0].value()) != DType::UInt8) return;
      source = Source::Convolution;
    } else {
      const std::optional<Source> needed = needed_source(node);
      bool fits = needed.has_value();
      bool varies = false;
      const auto operands = operands_among(node.op->name, node.args);
      for_each_value({operands.begin(), operands.end()}, [&](ValueId id) {
        const Constant* constant = graph_.constant_of(id);
        fits = fits && graph_.dtype_of(id) == DType::Float32 &&
               (constant != nullptr ? is_moderate(*constant) : sources_[id.index] >= *needed);
        varies = varies || constant == nullptr;
        source = std::max(source, sources_[id.index]);
      });
      if (!fits || !varies) return;
    }
    integer_.insert(&node);
    for (const ValueId result : node.results) sources_[result.index] = source;
  }

  bool is_worthwhile(const Node& node) const {
    if (!integer_.contains(&node) || is_layer(node) || is_fused(node)) return true;
    if (plan_.avoids_floats && sources_[node.results[0].index] >= Source::Linear) return true;
    return std::ranges::any_of(node.results, [&](ValueId id) {
      return std::ranges::any_of(readers_.of(id), [&](const Node* reader) {
        return integer_.contains(reader) && (!is_fused(*reader) || leads_on(*reader));
      });
    });
  }

  bool leads_on(const Node& clamp) const {
    return std::ranges::any_of(readers_.of(clamp.results[0]),
                               [&](const Node* reader) { return integer_.contains(reader); });
  }

  const Graph& graph_;
  const IntegerPlan& plan_;
  Readers readers_;
  std::vector<Source> sources_;
  std::set<const Node*> integer_;
};

/// A SiLU, however it is spelled, as one node.
Lowered with_silus(const Program& program, const Target& canonical) {
  const auto replace = [](const Node& node, const Args& args) -> std::optional<Tensors> {
    for (size_t side = 0; side < 2 && node.op->name == "aten::mul.Tensor"; ++side) {
      const Args* gate = made_by("aten::sigmoid", tensor_of(args[side]));
      if (gate != nullptr && (*gate)[0] == args[1 - side])
        return primitive_many("aten::silu", *gate, {tensor_of(args[side]).type()});
    }
    return std::nullopt;
  };
  return rewrite(program, canonical, {.node = replace});
}

}  // namespace

Lowered place_observers(const Program& program, const IntegerPlan& plan, const Target& canonical) {
  const Lowered source = with_silus(program, canonical);
  const Placement placement(source.program.graph, plan);
  return rewrite(source.program, canonical, {.node = [&](const Node& node, const Args& args) {
                   if (auto results = placement.replace(node, args)) return results;
                   if (node.op->name != "aten::silu") return std::optional<Tensors>();
                   return std::optional(call_many(node.op->name, args));
                 }});
}

}  // namespace pt2c
