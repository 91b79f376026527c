#pragma once

#include <functional>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/hash_index.h"
#include "ir/graph.h"
#include "ir/tensor.h"

namespace pt2c {

/// How a symbol's value is found at run time: as an axis of `value`, as `value` itself, or, with
/// no value, by computing `expression`.
struct SymbolSource {
  ValueId value = {};
  std::optional<int64_t> axis = {};
  Dim expression = {};
};

/// Appends to a graph, sharing equal nodes and constants. While it lives, it is this thread's
/// current builder, which Tensors refer to. A subclass decides what a call turns into.
class Builder {
 public:
  /// These two mark a value as a Python scalar, and pairs of reals as complex. No target sees them.
  static constexpr std::string_view kNumber = "pt2c::number";
  static constexpr std::string_view kComplex = "pt2c::complex";
  /// `(symbol, value?, axis?, expression)` has no result. It holds a SymbolSource for later walks.
  static constexpr std::string_view kSymbol = "pt2c::symbol";

  /// If it `records_symbols`, the graph tells how to find each symbol's value.
  explicit Builder(Graph& graph, bool records_symbols = false);
  Builder(const Builder&) = delete;
  Builder& operator=(const Builder&) = delete;
  virtual ~Builder();
  static Builder& current();

  /// `args` are bound to the operator's schema, if it has one.
  virtual Tensors call(const Operator& op, Args args) = 0;
  virtual Tensors primitive(const Operator& op, Args args, Types results) = 0;
  virtual const Args* made_by(std::string_view op, Tensor x) const = 0;
  /// Whether a kernel that gets no elements costs the target less than a branch around it.
  virtual bool skips_empty_calls() const { return false; }
  /// As the user has named it: see `ConvertOptions::int4_packing`.
  virtual std::string_view int4_packing() const { return {}; }
  /// Warns at the current node that a call fails a check there, unless `value` turns out to be dead
  /// or the model gets no checks.
  virtual void warn_of_check(Tensor /*value*/, std::string /*message*/, std::string /*help*/) {}
  /// False if the archive's weights are to stay unread.
  virtual bool reads_weights() const { return true; }

  Graph& graph() const { return graph_; }
  Context& context() const { return graph_.context(); }
  /// Says which of the archive's nodes the coming nodes are lowered from.
  void begin_step(const Origin* origin, Demand demand = {});
  const Origin* origin() const { return origin_; }
  void set_origin(const Origin* origin) { origin_ = origin; }
  /// That of the current step's results.
  Demand& demand() { return demand_; }
  bool is_in_nested_block() const { return block_ != Graph::kMain; }

  /// Appends `node` with results of these types, or finds an equal node that is in scope.
  Tensors emit(Node node, const Types& results);
  /// For a node that gives other results each time it runs.
  Tensors emit_unshared(Node node, const Types& results);
  /// Appends an input to the current block. It is a tensor even if `type` is a number's.
  Tensor input(const Type& type, std::string_view name = {});
  Tensor constant(const Constant& constant, std::string_view name = {});
  Tensor literal(const Type& type, const std::vector<Element>& elements);
  /// Builds a nested block whose outputs are what `body` returns for its inputs.
  BlockId block(const Types& inputs, const std::function<Tensors(const Tensors&)>& body);

  /// A zero-rank bool, int64, float64 or complex128 as a Python scalar.
  Scalar as_number(Tensor x, std::optional<Dim> size = {});
  /// A Python scalar as a zero-rank tensor; any other tensor itself.
  Tensor as_tensor(Scalar x);
  Tensor as_complex(Tensor pairs);
  /// A complex tensor as a real one with a last axis of 2; any other tensor itself.
  Tensor as_pairs(Tensor x);

  /// Null if the symbol's value is not in scope.
  const SymbolSource* source_of(const Atom& symbol) const;
  /// Makes the size `wanted` computable, given that it equals `known`, if it has one new symbol
  /// and is linear in it. Returns whether it is computable afterwards.
  bool solve(Dim wanted, Dim known);
  bool is_computable(Dim size) const;
  /// A new symbol for the size that this axis turns out to have.
  Dim measure(Tensor x, size_t axis);
  /// From here on, the symbol's value is computed as `expression`.
  void redefine(const Atom& symbol, Dim expression) {
    sources_[&symbol] = {.expression = expression};
  }
  /// Takes the arguments of a `kSymbol` node.
  void define_as_recorded(const Args& args);

  struct Checkpoint {
    size_t nodes;
    size_t symbols;
  };
  Checkpoint checkpoint() const;
  /// Forgets what was appended to the current block since.
  void undo(Checkpoint to);

 private:
  void define(const Atom& symbol, SymbolSource source);
  void define_new_symbols(ValueId value);
  void leave_scope(Checkpoint from);
  Tensor share_constant(const Type& type, std::string bytes);

  Graph& graph_;
  Builder* outer_;
  bool records_symbols_;
  BlockId block_ = Graph::kMain;
  const Origin* origin_ = nullptr;
  uint32_t step_ = 0;
  Demand demand_;
  HashIndex nodes_by_hash_;
  std::vector<bool> in_scope_;
  std::unordered_map<std::string, ValueId> literals_;
  HashIndex views_by_hash_;
  std::unordered_map<const Atom*, SymbolSource> sources_;
  std::vector<const Atom*> defined_;
};

/// Such as ", where s0 is image:0". Empty if all of `sizes` are static.
std::string where_symbols(const Shape& sizes);

}  // namespace pt2c
