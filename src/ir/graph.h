#pragma once

#include <deque>
#include <memory>
#include <string_view>
#include <vector>

#include "ir/constant.h"
#include "ir/context.h"
#include "ir/facts.h"
#include "schema/matcher.h"

namespace pt2c {

/// A node's result, a constant, or else a block's input.
struct Value {
  const Type* type = nullptr;
  /// From the archive. Empty for what lowering made up.
  std::string_view name = {};
  NodeId producer = {};
  ConstantId constant = {};
  /// Set for the tensors of an imported graph.
  const Layout* layout = nullptr;
  /// Empty until something is known of it, or asked.
  std::optional<Facts> facts = {};
  Demand demand = {};
};

struct Node {
  const Operator* op = nullptr;
  /// In the schema's order, with defaults filled in.
  Args args = {};
  /// A name for each argument, blank for a positional one. Empty if they are in schema order.
  std::vector<std::string_view> names = {};
  /// A list of results is spread out. A result that is None has no id.
  std::vector<ValueId> results = {};
  const Origin* origin = nullptr;
  /// Counts the archive's nodes as they are lowered.
  uint32_t step = 0;
  /// Whether it ran in an enabled autocast region.
  bool autocast = false;

  /// The argument of this name, or None.
  const Arg& arg(std::string_view name) const;
};

/// Nodes in order of execution. They may use the values of enclosing blocks.
struct Block {
  std::vector<ValueId> inputs;
  std::vector<NodeId> nodes;
  Args outputs;
};

/// Flat SSA. The tables only grow; what no block lists any longer is ignored.
class Graph final : public ValueTypes {
 public:
  static constexpr BlockId kMain{0};

  explicit Graph(std::shared_ptr<Context> context) : context_(std::move(context)), blocks_(1) {}

  Context& context() const { return *context_; }
  const std::shared_ptr<Context>& shared_context() const { return context_; }

  const Value& operator[](ValueId id) const { return values_[id.index]; }
  const Node& operator[](NodeId id) const { return nodes_[id.index]; }
  const Block& operator[](BlockId id) const { return blocks_[id.index]; }
  Value& operator[](ValueId id) { return values_[id.index]; }
  Node& operator[](NodeId id) { return nodes_[id.index]; }
  Block& operator[](BlockId id) { return blocks_[id.index]; }
  const Block& main() const { return (*this)[kMain]; }
  Block& main() { return (*this)[kMain]; }

  size_t value_count() const { return values_.size(); }
  size_t node_count() const { return nodes_.size(); }
  size_t block_count() const { return blocks_.size(); }

  const Type& type_of(ValueId id) const { return *(*this)[id].type; }
  DType dtype_of(ValueId id) const override { return type_of(id).dtype; }
  bool is_number(ValueId id) const override { return type_of(id).is_number; }
  /// Null unless `id` is a constant.
  const Constant* constant_of(ValueId id) const;
  /// Null unless `id` is a node's result.
  const Node* producer_of(ValueId id) const;

  ValueId add_value(const Type& type, std::string_view name = {});
  ValueId add_constant(Constant constant, std::string_view name = {});
  /// Makes `id` a constant from now on, whatever it was.
  void set_constant(ValueId id, Constant constant);
  /// Appends to `block`, and becomes the producer of its results.
  NodeId add_node(BlockId block, Node node);
  BlockId add_block();

  /// Calls `visit(node)` in order, for `block` and the blocks nested in it.
  template <typename Visit>
  void for_each_node(Visit&& visit, BlockId block = kMain) const {
    for (const NodeId id : (*this)[block].nodes) {
      visit((*this)[id]);
      for (const Arg& arg : (*this)[id].args) {
        if (arg.block()) for_each_node(visit, arg.block());
      }
    }
  }

  /// How many arguments and block outputs refer to each value.
  std::vector<uint32_t> use_counts() const;
  /// Has `replace` assign to each leaf of every argument and block output.
  template <typename Replace>
  void replace_uses(Replace&& replace) {
    for (Block& block : blocks_) {
      for (Arg& output : block.outputs) output.replace_leaves(replace);
      for (const NodeId id : block.nodes) {
        for (Arg& arg : (*this)[id].args) arg.replace_leaves(replace);
      }
    }
  }

 private:
  std::shared_ptr<Context> context_;
  // Deques, so that references survive appends.
  std::deque<Value> values_;
  std::deque<Node> nodes_;
  std::deque<Block> blocks_;
  std::deque<Constant> constants_;
};

/// The type of a value, or else the literal itself.
std::string type_text(const Arg& arg, const Graph& graph);

/// Calls `visit(id)` for each value among `args`.
template <typename Visit>
void for_each_value(const Args& args, Visit&& visit) {
  for (const Arg& arg : args) {
    arg.for_each_leaf([&](const Arg& leaf) {
      if (leaf.value()) visit(leaf.value());
    });
  }
}

}  // namespace pt2c
