// Found by running each builtin at many shapes. tests/devices has a case at each side of each.

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "devices/litert/devices.h"
#include "formats/litert/nodes.h"

namespace pt2c::litert {
namespace {

bool is_stored(const Graph& graph, ValueId id) {
  const std::optional<BuiltinNode> node = producer_of(graph, id);
  if (node && node->name() == "DEQUANTIZE") id = node->inputs()[0].value();
  return stored_constant(graph, id) != nullptr;
}

std::string misfit_of_product(const Graph& graph, ValueId a, ValueId b) {
  if (is_stored(graph, a)) return "the first operand of a product must vary";
  const Shape& left = graph.type_of(a).shape;
  const Shape& right = graph.type_of(b).shape;
  const bool is_weight = right.size() == 2 && is_stored(graph, b);
  return is_weight || same({left.begin(), left.end() - 2}, {right.begin(), right.end() - 2})
             ? ""
             : "its products do not broadcast";
}

}  // namespace

std::string broken_gpu_constraint(const Graph& graph, const Node& node) {
  const BuiltinNode builtin(node);
  const std::string_view name = builtin.name();
  const auto input = [&](size_t i) { return builtin.inputs()[i].value(); };
  const auto rank_of = [&](ValueId id) { return graph.type_of(id).shape.size(); };
  std::vector<ValueId> varying;
  for_each_value(builtin.inputs(), [&](ValueId id) {
    if (!is_stored(graph, id)) varying.push_back(id);
  });
  if (varying.empty()) return "none of its operands varies";
  if (varying.size() == 2 && varying[0] == varying[1] && !is_one_of(name, "ADD MUL CONCATENATION"))
    return "it reads one tensor twice";
  const bool has_number = std::ranges::count(varying, 0U, rank_of) > 0;
  if (has_number && varying.size() == 2 && rank_of(varying[0]) + rank_of(varying[1]) > 0)
    return "it broadcasts a tensor of no axes";
  varying.push_back(node.results[0]);
  for (const ValueId id : varying) {
    if (rank_of(id) > 4) return fmt::format("a tensor has {} axes, and it takes 4", rank_of(id));
    if (graph.dtype_of(id) == DType::Int64) return "it has no int64";
  }
  if (name == "GATHER" && (rank_of(input(1)) != 1 || graph.dtype_of(input(1)) != DType::Int32))
    return "its indices must be an int32 vector";
  if (name.starts_with("LOGICAL") && builtin.inputs().size() == 2 && varying.size() == 2 &&
      (product(graph.type_of(is_stored(graph, input(0)) ? input(0) : input(1)).shape).is(1)))
    return "its logic takes no constant of one element";
  if (name == "BATCH_MATMUL") return misfit_of_product(graph, input(0), input(1));
  if (name == "PRELU" &&
      !same(graph.type_of(input(1)).shape, {graph.type_of(input(0)).shape.back()}) &&
      rank_of(input(1)) < 3)
    return "its slopes must be one for each channel";
  return "";
}

}  // namespace pt2c::litert
