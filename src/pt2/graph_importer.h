#pragma once

#include <string_view>
#include <unordered_map>

#include "base/name_map.h"
#include "ir/program.h"
#include "pt2/json.h"

namespace pt2c {

/// What the importers of a graph and of its subgraphs gather together.
struct SharedByGraphs {
  /// Sizes repeat throughout a graph, so each expression is parsed once.
  std::unordered_map<std::string_view, Dim> sizes;
  /// How many calls are spelled as each dialect's.
  size_t aten_overloads = 0;
  size_t edge_overloads = 0;
};

std::string help_for_defect(Code code);

/// Reads one graph of the export schema into a block. What is wrong with the graph itself becomes a
/// defect of the program, and reading goes on; malformed JSON throws an Error.
class GraphImporter {
 public:
  GraphImporter(Program& program, SharedByGraphs& shared, const Json& graph, BlockId block,
                size_t depth);

  /// Returns an Arg for each input: a new value, or a literal.
  Args read_inputs();
  void read_nodes_and_outputs();

 private:
  Graph& graph() { return program_.graph; }
  Context& context() { return program_.graph.context(); }
  void report(Code code, std::string message);

  Dim size(const Json& sym_int);
  Shape sizes(const Json& list);
  void record_types();
  /// `unrecorded` stands in for a type that the archive lacks.
  ValueId define(std::string_view name, const Type& unrecorded);
  ValueId use(std::string_view name, const Type& unrecorded);
  /// Reads the export schema's Argument. If `defines`, the names in it are new.
  Arg argument(const Json& json, bool defines);
  Arg single_argument(std::string_view kind, const Json& json, bool defines);
  BlockId subgraph(const Json& json);
  void note_overload(const Operator& op, std::string_view target);
  void node(const Json& json);

  struct Recorded {
    const Type* type = nullptr;
    const Layout* layout = nullptr;
    bool is_strided = true;
    ValueId value = {};
  };

  Program& program_;
  SharedByGraphs& shared_;
  Json json_;
  BlockId block_;
  size_t depth_;
  const Origin* origin_ = nullptr;
  /// Of the node that is being read, to keep sparse tensors from other operators.
  std::string_view reading_;
  size_t operands_read_ = 0;
  bool has_sparse_operand_ = false;
  NameMap<std::string_view, Recorded> values_;
};

}  // namespace pt2c
