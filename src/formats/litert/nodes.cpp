#include "formats/litert/nodes.h"
#include "formats/litert/builtins.h"

namespace pt2c::litert {

Quantization Quantization::from(const Arg& arg) {
  if (arg.is_none()) return {};
  const Args& fields = arg.items();
  const auto integer = [&](size_t i) { return fields[i].dim().constant_term(); };
  return {fields[0].real(), integer(1), fields[2].value(), integer(3), integer(4)};
}

Quantization::operator Arg() const {
  return *this ? Arg(Args{scale, zero, scales, axis, block}) : Arg();
}

int64_t BuiltinNode::option(std::string_view field) const {
  const size_t index = builtin_named(name()).options.index_of(field);
  return index < options().size() ? options()[index].dim().constant_term() : 0;
}

std::optional<BuiltinNode> producer_of(const Graph& graph, ValueId id) {
  const Node* node = graph.producer_of(id);
  if (node == nullptr || !node->op->name.starts_with(kPrefix)) return std::nullopt;
  return BuiltinNode(*node);
}

Quantization quantization_of(const Graph& graph, ValueId id) {
  const std::optional<BuiltinNode> node = producer_of(graph, id);
  return node ? node->quantization() : Quantization();
}

const Constant* stored_constant(const Graph& graph, ValueId id) {
  const std::optional<BuiltinNode> node = producer_of(graph, id);
  return graph.constant_of(node && node->name() == kDeclaration ? node->inputs()[0].value() : id);
}

}  // namespace pt2c::litert
