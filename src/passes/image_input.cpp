#include "passes/image_input.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "kernels/array.h"
#include "ops/core/check.h"
#include "ops/fused.h"
#include "ops/ops.h"
#include "ops/quantized/grouped.h"
#include "pt2c/error.h"

namespace pt2c {
namespace {

Input& image_named(std::string_view name, Program& program) {
  const auto found = std::ranges::find(program.inputs, name, &Input::name);
  if (found == program.inputs.end() || found->role != Input::Role::User || !found->value.value()) {
    throw Error(fmt::format("--image {} names no input", printable(name)),
                "the model takes " + join(program.inputs, ", ", [](auto& x) { return x.name; }));
  }
  const Type& type = program.graph.type_of(found->value.value());
  const bool is_image = type.shape.size() == 4 && is_floating(type.dtype) &&
                        type.shape[1].is_static() && surely(type.shape[1] <= 4);
  if (!is_image) {
    throw Error(fmt::format("--image {} names an input of {}", printable(name), to_string(type)),
                "an image is floats of [batch, channels, height, width], with up to 4 channels");
  }
  const std::optional<size_t> place = found - program.inputs.begin();
  if (std::ranges::count(program.outputs, place, &Output::updates) > 0)
    throw Error(fmt::format("--image {} names an input that the model writes to", printable(name)));
  return *found;
}

class ImagePass {
 public:
  ImagePass(const Normalization& normalization, ValueId image, int64_t channels) : image_(image) {
    normalization.require_channels(channels);
    for (int64_t channel = 0; channel < channels; ++channel) {
      offsets_.push_back(normalization.offset(channel));
      factors_.push_back(normalization.factor(channel));
    }
  }

  std::optional<Tensors> replace(const Node& node, Args args, DType dtype) {
    const std::string_view op = node.op->name;
    if (!node.results.empty() && node.results[0] == image_) {
      pixels_ = tensor_of(args[0]);
      const Tensor x = (cast(pixels_, DType::Float32) - vector(offsets_)) * vector(factors_);
      return Tensors{cast(permute(x, to_channels_first(4)), dtype)};
    }
    // What asks for a size asks the pixels, so that nothing computes the floats for it.
    const size_t at = op == Builder::kSymbol ? 1 : 0;
    if (node.args.size() <= at || node.args[at].value() != image_) return std::nullopt;
    if (op == kHasNan) return Tensors{cast(Tensor(false), DType::Bool)};
    if (op == "aten::convolution" && dtype == DType::Float32) return folded(args);
    if (op != kMeasure && op != Builder::kSymbol) return std::nullopt;
    args[at] = pixels_;
    args[at + 1] = to_channels_first(4)[args[at + 1].dim().constant_term()];
    if (op == kMeasure) return call_many(op, args);
    Builder::current().define_as_recorded(args);
    return Tensors();
  }

 private:
  static Tensor vector(const std::vector<double>& values) {
    return constant(values, {std::ssize(values)}, DType::Float32);
  }

  /// The padding is the pixel that the model sees as 0, which differs between the channels.
  Tensor padded(Tensor x, int64_t axis, Dim amount) const {
    if (amount.is(0)) return x;
    const Shape shape = resized(x, axis, amount);
    const std::optional<Ints> sizes = static_sizes(shape);
    const Tensor border =
        sizes ? Builder::current().constant(
                    Array(constant_of(vector(offsets_))).expanded(*sizes).to_constant())
              : expand(vector(offsets_), shape);
    return cat({border, x, border}, axis);
  }

  std::optional<Tensors> folded(const Args& args) const {
    const calls::Convolution conv{args};
    const Tensor weight = tensor_of(conv.weight);
    const bool has_bias = !conv.bias.is_none();
    if (conv.is_transposed || !conv.groups.is(1) || !is_constant(weight) ||
        (has_bias && !is_constant(tensor_of(conv.bias)))) {
      return std::nullopt;
    }
    const Array filters(constant_of(weight));
    const int64_t taps = count_of(filters.sizes(), 2);
    std::vector<double> bias(filters.size(0));
    const Array given = has_bias ? Array(constant_of(tensor_of(conv.bias))) : Array();
    for (int64_t i = 0; i < given.numel(); ++i) bias[i] = given.at(i).real;
    for (int64_t i = 0; i < filters.numel(); ++i) {
      const int64_t channel = i / taps % filters.size(1);
      float& each = filters.floats()[i];
      each = static_cast<float>(each * factors_[channel]);
      bias[i / taps / filters.size(1)] -= each * offsets_[channel];
    }
    const Tensor x =
        padded(padded(cast(pixels_, DType::Float32), 2, conv.padding[1]), 1, conv.padding[0]);
    return Tensors{call(
        "aten::convolution",
        {permute(x, to_channels_first(4)), constant_like(weight, filters.to_constant()),
         vector(bias), conv.stride, Ints{0, 0}, conv.dilation, false, conv.output_padding, 1})};
  }

  ValueId image_;
  Tensor pixels_;
  std::vector<double> offsets_;
  std::vector<double> factors_;
};

}  // namespace

void Normalization::require_channels(int64_t channels) const {
  for (const auto& [option, values] :
       {std::pair("--mean", &mean), std::pair("--std", &deviation)}) {
    if (values->size() == 1 || std::ssize(*values) == channels) continue;
    throw Error(fmt::format("{} has {}, and the image has {}", option,
                            counted(values->size(), "number"), counted(channels, "channel")));
  }
}

Lowered with_image_input(std::string_view name, const Normalization& normalization, Program program,
                         const Target& canonical) {
  Graph& graph = program.graph;
  Input& input = image_named(name, program);
  const ValueId image = input.value.value();
  const Type type = graph.type_of(image);
  const Shape& shape = type.shape;
  const ValueId pixels =
      graph.add_value({DType::UInt8, {shape[0], shape[2], shape[3], shape[1]}}, input.name);
  graph[image].name = {};
  graph[image].facts = {};
  graph.add_node(Graph::kMain, {.op = &graph.context().operator_named("pt2c::normalize"),
                                .args = {pixels},
                                .results = {image}});
  std::vector<NodeId>& nodes = graph.main().nodes;
  std::rotate(nodes.begin(), nodes.end() - 1, nodes.end());
  std::ranges::replace(graph.main().inputs, image, pixels);
  input.value = pixels;
  ImagePass pass(normalization, image, shape[1].constant_term());
  return rewrite(program, canonical, {.node = [&](const Node& node, const Args& args) {
                   return pass.replace(node, args, type.dtype);
                 }});
}

}  // namespace pt2c
