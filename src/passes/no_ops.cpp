#include "passes/no_ops.h"

#include <algorithm>
#include <unordered_map>

#include "base/text.h"
#include "ir/builder.h"
#include "quant/no_op.h"

namespace pt2c {

Override without_no_ops(const Program& source) {
  if (!source.defects.empty() || !quant::is_quantized(source.graph)) return {};
  const quant::Index index(source);
  std::unordered_map<const Origin*, size_t> operand_positions;
  for (const NodeId id : index.nodes()) {
    const Node& node = index[id];
    const auto operand = std::ranges::find(node.args, Arg(index.dynamic_operand(id)));
    // A permute may leave the memory as it is, and still move the elements.
    if (node.results.size() == 1 && operand != node.args.end() &&
        index.family(id) != quant::Family::Permute && quant::prove_no_op(index, id))
      operand_positions.emplace(node.origin, operand - node.args.begin());
  }
  return [operand_positions](const RecordedCall& call) -> std::optional<Tensors> {
    const auto found = operand_positions.find(Builder::current().origin());
    if (found == operand_positions.end()) return std::nullopt;
    // The views that the node reads or writes are taken again in its name.
    const std::string_view own = before(found->first->op, ".");
    if (own != call.op.base_name() && own != std::string(call.op.base_name()) + "_")
      return std::nullopt;
    const Tensor x = tensor_of(call.args[found->second]);
    return x.type() == call.results[0] ? std::optional(Tensors{x}) : std::nullopt;
  };
}

}  // namespace pt2c
