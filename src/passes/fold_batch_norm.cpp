#include "passes/fold_batch_norm.h"

#include <cmath>
#include <unordered_map>

#include "base/text.h"

namespace pt2c {
namespace {

bool is_inference_norm(const Node& node) {
  return is_one_of(node.op->name, "aten::batch_norm aten::_native_batch_norm_legit_no_training") &&
         !node.arg("training").boolean() && !node.autocast && !node.results.empty() &&
         node.results[0];
}

bool is_convolution(const Node& node) {
  return is_one_of(node.op->base_name(),
                   "aten::conv1d aten::conv2d aten::conv3d aten::convolution") &&
         node.op->has_schema() && !node.op->signature.mutates() &&
         !node.arg("transposed").boolean() && !node.autocast;
}

class NormFolder {
 public:
  NormFolder(Graph& graph, const std::vector<bool>& is_state)
      : graph_(graph), is_state_(is_state), uses_(graph.use_counts()) {
    for (size_t i = 0; i < uses_.size(); ++i) {
      if (const Constant* weight = graph.constant_of(ValueId(i)))
        storage_uses_[weight->storage.get()] += uses_[i];
    }
  }

  void run() {
    std::erase_if(graph_.main().nodes,
                  [&](NodeId id) { return is_inference_norm(graph_[id]) && fold(graph_[id]); });
  }

 private:
  const Constant* fixed_float32(const Arg& arg) const {
    const Constant* known = graph_.constant_of(arg.value());
    const bool is_fixed = known != nullptr &&
                          (arg.value().index >= is_state_.size() || !is_state_[arg.value().index]);
    return is_fixed && known->dtype == DType::Float32 ? known : nullptr;
  }

  /// One value for each channel, `absent` for None; empty if they are not known.
  std::vector<Element> per_channel(const Arg& arg, int64_t channels, double absent) const {
    if (arg.is_none()) return {static_cast<size_t>(channels), Element::of_real(absent)};
    const Constant* known = fixed_float32(arg);
    return known != nullptr && known->sizes == Ints{channels} ? known->elements()
                                                              : std::vector<Element>();
  }

  /// The convolution that `norm` alone reads, with batch and channel axes; or null.
  Node* convolution_before(const Node& norm) {
    const ValueId input = norm.arg("input").value();
    if (!input || !graph_[input].producer || input.index >= uses_.size() || uses_[input.index] != 1)
      return nullptr;
    for (size_t i = 1; i < norm.results.size(); ++i) {
      if (norm.results[i] && uses_[norm.results[i].index] > 0) return nullptr;
    }
    Node& conv = graph_[graph_[input].producer];
    if (!is_convolution(conv) || conv.results[0] != input) return nullptr;
    const Constant* weight = fixed_float32(conv.arg("weight"));
    const bool folds = weight != nullptr && weight->numel() > 0 && weight->transforms.empty() &&
                       storage_uses_[weight->storage.get()] == 1 && weight->sizes.size() > 2 &&
                       weight->sizes.size() == graph_.type_of(input).shape.size();
    return folds ? &conv : nullptr;
  }

  bool fold(const Node& norm) {
    Node* conv = convolution_before(norm);
    if (conv == nullptr) return false;
    const ValueId weight_id = conv->arg("weight").value();
    Constant weight = *graph_.constant_of(weight_id);
    const int64_t channels = weight.sizes[0];
    std::vector<Element> bias = per_channel(conv->arg("bias"), channels, 0);
    const std::vector<Element> gain = per_channel(norm.arg("weight"), channels, 1);
    const std::vector<Element> shift = per_channel(norm.arg("bias"), channels, 0);
    const std::vector<Element> mean = per_channel(norm.arg("running_mean"), channels, NAN);
    const std::vector<Element> variance = per_channel(norm.arg("running_var"), channels, NAN);
    if (bias.empty() || gain.empty() || shift.empty() || mean.empty() || variance.empty() ||
        norm.arg("eps").value()) {
      return false;
    }
    auto scales = std::make_shared<std::vector<float>>();
    for (size_t i = 0; i < bias.size(); ++i) {
      const double scale = gain[i].real / std::sqrt(variance[i].real + norm.arg("eps").real());
      bias[i].real = (bias[i].real - mean[i].real) * scale + shift[i].real;
      scales->push_back(static_cast<float>(scale));
      if (!std::isfinite(scales->back()) || !std::isfinite(bias[i].real)) return false;
    }
    weight = weight.scaled(0, *scales);
    const std::string_view name = graph_[weight_id].name;
    conv->args[1] = graph_.add_constant(std::move(weight), name);
    conv->args[2] = graph_.add_constant(Constant::from_elements(DType::Float32, {channels}, bias),
                                        graph_.context().keep(std::string(name) + "_bias"));
    graph_[norm.results[0]].producer = graph_[conv->results[0]].producer;
    conv->results[0] = norm.results[0];
    return true;
  }

  Graph& graph_;
  const std::vector<bool>& is_state_;
  std::vector<uint32_t> uses_;
  std::unordered_map<const Storage*, uint32_t> storage_uses_;
};

}  // namespace

void fold_batch_norm(Graph& graph, const std::vector<bool>& is_state) {
  NormFolder(graph, is_state).run();
}

}  // namespace pt2c
