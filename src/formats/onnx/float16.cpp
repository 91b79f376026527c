#include "formats/onnx/float16.h"

#include <span>

#include "analysis/decoder.h"
#include "base/text.h"
#include "formats/onnx/node_type.h"

namespace pt2c::onnx {
namespace {

Float16Nodes::Use use_of(const Graph& graph, const Node& node) {
  using enum Float16Nodes::Use;
  const std::string_view type = type_of(node);
  // A product over one term is an outer product, as of positions and frequencies.
  if (type == "MatMul")
    return graph.type_of(node.args[0].value()).shape.back().is(1) ? Follows : Always;
  if (is_one_of(type, "Gemm GroupQueryAttention MatMulNBits")) return Always;
  if (type == "Gather") return Lookup;
  return is_one_of(type,
                   "Add Concat Expand Gelu Identity LayerNormalization Mul Neg RMSNormalization "
                   "Relu Reshape RotaryEmbedding Shape Sigmoid SkipSimplifiedLayerNormalization "
                   "Slice Split Squeeze Sub Tanh Transpose Unsqueeze Where")
             ? Follows
             : Never;
}

}  // namespace

void compute_decoder_in_float16(Program& lowered, decltype(Float16Nodes::cast) cast) {
  Graph& graph = lowered.graph;
  const std::vector<Decoder::Cache> caches = Decoder(lowered).caches;
  if (lowered.outputs.size() != caches.size() + 1) return;
  std::vector<size_t> inputs;
  std::vector<size_t> outputs;
  for (const Decoder::Cache& cache : caches) {
    if (graph.dtype_of(lowered.inputs[cache.input].value.value()) != DType::Float32) return;
    inputs.push_back(cache.input);
    outputs.push_back(inputs.size());
  }
  compute_in_float16(lowered, {std::bind_front(use_of, std::cref(graph)), std::move(cast)}, inputs,
                     outputs);
  for (const NodeId id : graph.main().nodes) {
    if (type_of(graph[id]) != "SkipSimplifiedLayerNormalization") continue;
    // Its statistics, which nothing reads, are float32 in any case.
    for (ValueId& result : std::span(graph[id].results).subspan(1, 2))
      result = graph.add_value({DType::Float32, graph.type_of(result).shape});
  }
}

}  // namespace pt2c::onnx
