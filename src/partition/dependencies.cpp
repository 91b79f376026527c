#include "partition/dependencies.h"

#include <unordered_map>

#include "ir/builder.h"

namespace pt2c {
namespace {

class Finder {
 public:
  Finder(const Graph& graph, BlockId block) : graph_(graph) {
    for (const NodeId id : graph[block].nodes) {
      const Node& node = graph[id];
      const auto position = static_cast<uint32_t>(found.size());
      found.emplace_back();
      visit(node);
      for (const ValueId result : node.results) givers_.emplace(result.index, position);
      if (node.op->name == Builder::kSymbol)
        symbol_givers_.emplace(node.args[0].dim().as_symbol(), position);
    }
  }

  Dependencies found;

 private:
  void visit(const Node& node) {
    for (const Arg& arg : node.args) visit(arg);
    for (const ValueId result : node.results) {
      if (!result) continue;
      for (const Dim size : graph_.type_of(result).shape) visit(size);
    }
  }

  void visit(const Arg& arg) {
    for (const Arg& item : arg.items()) visit(item);
    visit(arg.dim());
    if (const auto giver = givers_.find(arg.value().index); arg.value() && giver != givers_.end())
      found.back().push_back(giver->second);
    if (!arg.block()) return;
    for (const NodeId id : graph_[arg.block()].nodes) visit(graph_[id]);
    for (const Arg& output : graph_[arg.block()].outputs) visit(output);
  }

  void visit(Dim size) {
    if (size.is_static()) return;
    for (const Atom* symbol : symbols_in(size)) {
      if (const auto giver = symbol_givers_.find(symbol); giver != symbol_givers_.end())
        found.back().push_back(giver->second);
    }
  }

  const Graph& graph_;
  std::unordered_map<uint32_t, uint32_t> givers_;
  std::unordered_map<const Atom*, uint32_t> symbol_givers_;
};

}  // namespace

Dependencies dependencies_in(const Graph& graph, BlockId block) {
  return Finder(graph, block).found;
}

}  // namespace pt2c
