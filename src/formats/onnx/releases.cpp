#include "formats/onnx/releases.h"

#include <algorithm>

#include "formats/onnx/own_operators.h"

namespace pt2c::onnx {
namespace {

/// These are the numbers after `1.`
constexpr int kOldest = 20;

int first_release_with(int opset) { return opset >= 23 ? 23 : opset == 22 ? 21 : kOldest; }

int first_release_with(const Node& node, const Graph& graph) {
  if (node.op->base_name() == "onnx::Cos" && graph.dtype_of(node.results[0]) == DType::Float64)
    return 29;
  const auto inputs = std::ranges::count(node.names, "");
  if (node.op->name.starts_with(kGroupQueryAttention)) return inputs > 16 ? 32 : kOldest;
  return kOldest;
}

}  // namespace

std::string oldest_release(const Graph& graph, int opset) {
  int release = first_release_with(opset);
  graph.for_each_node(
      [&](const Node& node) { release = std::max(release, first_release_with(node, graph)); });
  return "1." + std::to_string(release);
}

}  // namespace pt2c::onnx
