#pragma once

// A lowered node is `coreai::NAME([operands], attribute, blocks...)`. NAME is an operator of the
// table, or one of these.

#include "ir/graph.h"

namespace pt2c::coreai {

inline constexpr std::string_view kPrefix = "coreai::";
/// Has two blocks.
inline constexpr std::string_view kIfElse = "if";
/// Has a block for the test, and one for the step.
inline constexpr std::string_view kWhile = "while";
/// Stands for the nodes of its block, with its operands as their inputs.
inline constexpr std::string_view kSplice = "splice";
/// A call of its block, which a device may replace by a kernel. Its attribute is
/// `[name, [input names], [[key, value], ...]]`.
inline constexpr std::string_view kComposite = "composite";
/// The 4-bit codes of its constant operand, which has two in each byte.
inline constexpr std::string_view kNibbles = "nibbles";
/// A constant whose elements all equal its first operand. With the attribute `kNibbles`, it has 4
/// bits.
inline constexpr std::string_view kSplat = "splat";

class NodeView {
 public:
  explicit NodeView(const Node& node) : node_(node) {}

  std::string_view name() const { return node_.op->name.substr(kPrefix.size()); }
  const Args& operands() const { return node_.args[0].items(); }
  const Arg& attribute() const { return node_.args[1]; }
  BlockId block(size_t index) const { return node_.args[2 + index].block(); }

 private:
  const Node& node_;
};

inline Node make_node(Context& context, std::string_view name, Args operands, Arg attribute = {}) {
  return {&context.operator_named(std::string(kPrefix).append(name)),
          {std::move(operands), std::move(attribute)}};
}

}  // namespace pt2c::coreai
