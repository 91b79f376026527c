#include "devices/litert/work.h"

#include "base/text.h"
#include "formats/litert/nodes.h"

namespace pt2c::litert {

int64_t multiply_accumulates(const Graph& graph, const Node& node) {
  const BuiltinNode builtin(node);
  const auto elements = [&](ValueId id) {
    return largest_bytes({DType::Int8, graph.type_of(id).shape});
  };
  const bool is_layer =
      is_one_of(builtin.name(), "CONV_2D DEPTHWISE_CONV_2D FULLY_CONNECTED TRANSPOSE_CONV");
  if (!is_layer && builtin.name() != "BATCH_MATMUL") return 0;
  const ValueId result = node.results[0];
  const auto last_size = [&](ValueId id) {
    return largest_bytes({DType::Int8, {graph.type_of(id).shape.back()}});
  };
  if (!is_layer) return elements(result) * last_size(builtin.inputs()[0].value());
  // Each position meets every weight once.
  const ValueId image = builtin.name() == "TRANSPOSE_CONV" ? builtin.inputs()[2].value() : result;
  return elements(image) / std::max<int64_t>(last_size(image), 1) *
         elements(builtin.inputs()[1].value());
}

bool is_stored_form(const Node& node) {
  return BuiltinNode(node).name() == kDeclaration || BuiltinNode(node).name() == "DEQUANTIZE";
}

}  // namespace pt2c::litert
