#include "lowering/idle_assertions.h"

#include "base/text.h"

namespace pt2c {
namespace {

constexpr std::string_view kLayoutQuestions = "aten::sym_storage_offset aten::sym_stride.int";

/// The node behind the first argument of `node`, if it calls one of `ops`.
const Node* source_of(const Graph& graph, const Node* node, std::string_view ops) {
  if (node == nullptr || node->args.empty() || !node->args[0].value()) return nullptr;
  const Node* source = graph.producer_of(node->args[0].value());
  return source != nullptr && is_one_of(source->op->name, ops) ? source : nullptr;
}

bool is_idle(const Graph& graph, const Node& node) {
  if (node.op->name != "aten::_assert_scalar") return false;
  const Node* test = source_of(graph, &node, "operator.ge");
  if (test == nullptr || test->args.size() != 2) return false;
  if (test->args[1] == Arg(0)) return source_of(graph, test, kLayoutQuestions) != nullptr;
  const Node* size = source_of(graph, test, "aten::sym_size.int");
  return test->args[1] == Arg(2) && source_of(graph, size, "torchvision::nms") != nullptr;
}

}  // namespace

void drop_idle_assertions(Graph& saved) {
  for (size_t block = 0; block < saved.block_count(); ++block)
    std::erase_if(saved[BlockId(block)].nodes,
                  [&](NodeId id) { return is_idle(saved, saved[id]); });
  // What they asked about would still define a size, which no target can compute.
  for (const std::string_view ops : {std::string_view("operator.ge"), kLayoutQuestions}) {
    const std::vector<uint32_t> uses = saved.use_counts();
    for (size_t block = 0; block < saved.block_count(); ++block) {
      std::erase_if(saved[BlockId(block)].nodes, [&](NodeId id) {
        const Node& node = saved[id];
        return is_one_of(node.op->name, ops) && node.results.size() == 1 && node.results[0] &&
               uses[node.results[0].index] == 0;
      });
    }
  }
}

}  // namespace pt2c
