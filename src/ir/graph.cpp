#include "ir/graph.h"

#include "base/limits.h"

namespace pt2c {

const Arg& Node::arg(std::string_view name) const {
  static const Arg kNone;
  for (size_t i = 0; i < names.size(); ++i) {
    if (names[i] == name) return args[i];
  }
  const std::optional<size_t> index = op->signature.index_of(name);
  const bool is_positional =
      index && *index < args.size() && (names.empty() || names[*index].empty());
  return is_positional ? args[*index] : kNone;
}

const Constant* Graph::constant_of(ValueId id) const {
  return id && (*this)[id].constant ? &constants_[(*this)[id].constant.index] : nullptr;
}

const Node* Graph::producer_of(ValueId id) const {
  return id && (*this)[id].producer ? &(*this)[(*this)[id].producer] : nullptr;
}

ValueId Graph::add_value(const Type& type, std::string_view name) {
  kRankLimit.enforce(type.shape.size());
  values_.push_back({context_->intern(type), name});
  return ValueId(values_.size() - 1);
}

ValueId Graph::add_constant(Constant constant, std::string_view name) {
  const ValueId id = add_value({constant.dtype, to_shape(constant.sizes)}, name);
  set_constant(id, std::move(constant));
  return id;
}

void Graph::set_constant(ValueId id, Constant constant) {
  (*this)[id].producer = {};
  (*this)[id].constant = ConstantId(constants_.size());
  constants_.push_back(std::move(constant));
}

NodeId Graph::add_node(BlockId block, Node node) {
  kNodeLimit.enforce(nodes_.size() + 1);
  const NodeId id(nodes_.size());
  for (const ValueId result : node.results) {
    if (result) (*this)[result].producer = id;
  }
  nodes_.push_back(std::move(node));
  (*this)[block].nodes.push_back(id);
  return id;
}

BlockId Graph::add_block() {
  blocks_.emplace_back();
  return BlockId(blocks_.size() - 1);
}

std::vector<uint32_t> Graph::use_counts() const {
  std::vector<uint32_t> counts(values_.size());
  const auto count = [&](ValueId id) { ++counts[id.index]; };
  for_each_value(main().outputs, count);
  for_each_node([&](const Node& node) {
    for_each_value(node.args, count);
    for (const Arg& arg : node.args) {
      if (arg.block()) for_each_value((*this)[arg.block()].outputs, count);
    }
  });
  return counts;
}

std::string type_text(const Arg& arg, const Graph& graph) {
  return arg.value() ? to_string(graph.type_of(arg.value())) : to_string(arg);
}

}  // namespace pt2c
