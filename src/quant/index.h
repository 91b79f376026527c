#pragma once

// Questions about a graph of quantize and dequantize (QDQ) nodes. One with no answer gives an empty
// id, a null pointer or an empty optional; and one about an empty id has no answer.

#include <span>
#include <vector>

#include "ir/program.h"
#include "quant/family.h"
#include "quant/quantization.h"

namespace pt2c::quant {

/// Whether the graph has a quantize or a dequantize. This costs less than an Index.
bool is_quantized(const Graph& graph);

/// The main graph of a program without defects, which must outlive it. It is built in linear time,
/// reading the scales and zero points and no other weight, and answers in constant time.
class Index {
 public:
  explicit Index(const Program& program);

  const Graph& graph() const { return graph_; }
  const Node& operator[](NodeId id) const { return graph_[id]; }
  /// In order of execution.
  const std::vector<NodeId>& nodes() const { return graph_.main().nodes; }

  Family family(NodeId id) const { return id ? nodes_[id.index].family : Family::Other; }
  std::string_view stem(NodeId id) const { return id ? nodes_[id.index].stem : ""; }
  /// Whether it mutates, or an output depends on it. No other node counts as a user.
  bool is_live(NodeId id) const { return nodes_[id.index].is_live; }
  /// The first argument, if it is a tensor.
  ValueId input(NodeId id) const { return id ? nodes_[id.index].input : ValueId(); }
  /// The first result.
  ValueId result(NodeId id) const { return id ? nodes_[id.index].result : ValueId(); }
  /// Each tensor among the arguments, as often as it appears.
  std::span<const ValueId> operands(NodeId id) const;
  /// The one operand that is not effectively static, however often it appears.
  ValueId dynamic_operand(NodeId id) const;
  /// Of a quantize or a dequantize whose parameters are static.
  const Quantization* quantization(NodeId id) const;

  NodeId producer(ValueId id) const { return id ? graph_[id].producer : NodeId(); }
  /// Each once, in order.
  std::span<const NodeId> users(ValueId id) const;
  bool is_output(ValueId id) const { return id && values_[id.index].is_output; }
  /// The only user of a value that is no output.
  NodeId sole_user(ValueId id) const;

  /// A parameter, buffer or constant that the program does not write to.
  bool is_static(ValueId id) const;
  /// Static, or static behind a dequantize, a quantize or both.
  bool is_effectively_static(ValueId id) const;
  /// The value behind any run of QDQ nodes, which may be `id` itself.
  ValueId source(ValueId id) const;
  /// The dequantize whose values `id` holds, perhaps reshaped or copied.
  NodeId dequantize_behind(ValueId id) const;

 private:
  struct NodeFacts {
    std::string_view stem;
    Family family = Family::Other;
    bool is_live = false;
    ValueId input = {};
    ValueId result = {};
    /// Its part of `operands_`.
    uint32_t first_operand = 0;
    uint32_t operand_count = 0;
    /// Into `quantizations_`.
    std::optional<uint32_t> quantization = {};
  };
  struct ValueFacts {
    std::vector<NodeId> users;
    ValueId source;
    NodeId dequantize;
    bool is_output = false;
    bool is_written = false;
    /// How many QDQ nodes lie between it and a static value.
    std::optional<uint8_t> steps_from_static;
  };

  void classify_nodes();
  void list_operands(NodeId id);
  void find_uses();
  void find_writes(const Program& program);
  void follow_quantization(NodeId id);
  /// Whether its users see what its producer gave, whatever is done in place.
  bool is_intact(ValueId id) const;
  std::optional<std::vector<double>> numbers(const Arg& arg) const;
  std::optional<Quantization> read_quantization(NodeId id) const;

  const Graph& graph_;
  std::vector<NodeFacts> nodes_;
  std::vector<ValueFacts> values_;
  // Apart from the graph, whose arguments do not fit in the processor's caches if it is large.
  std::vector<ValueId> operands_;
  std::vector<Quantization> quantizations_;
};

}  // namespace pt2c::quant
