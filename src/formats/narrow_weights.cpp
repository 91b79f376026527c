#include "formats/narrow_weights.h"

#include <algorithm>

#include "kernels/fold.h"

namespace pt2c {

void store_narrow(Graph& lowered, const std::function<Node(ValueId)>& cast_to_float32) {
  const std::vector<uint32_t> uses = lowered.use_counts();
  const auto first_cast = std::ssize(lowered.main().nodes);
  for (size_t i = 0; i < uses.size(); ++i) {
    const ValueId id(i);
    const Constant* wide = uses[i] > 0 ? lowered.constant_of(id) : nullptr;
    const std::optional<Constant> narrow = wide != nullptr ? wide->narrow_form() : std::nullopt;
    if (!narrow || narrow->numel() <= kMostEvaluatedElements) continue;
    const ValueId stored = lowered.add_constant(*narrow, lowered[id].name);
    lowered[id].constant = {};
    Node cast = cast_to_float32(stored);
    cast.results = {id};
    lowered.add_node(Graph::kMain, std::move(cast));
  }
  std::vector<NodeId>& nodes = lowered.main().nodes;
  std::rotate(nodes.begin(), nodes.begin() + first_cast, nodes.end());
}

}  // namespace pt2c
