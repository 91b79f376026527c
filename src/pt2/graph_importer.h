#pragma once

#include <string_view>
#include <unordered_map>

#include "ir/program.h"
#include "pt2/json.h"

namespace pt2c {

/// Sizes repeat throughout a graph, so each expression is parsed once.
using ParsedSizes = std::unordered_map<std::string_view, Dim>;

/// Reads one graph of the export schema into a block. What is wrong with the graph itself becomes a
/// defect of the program, and reading goes on; malformed JSON throws an Error.
class GraphImporter {
 public:
  GraphImporter(Program& program, ParsedSizes& sizes, const Json& graph, BlockId block,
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
  ValueId define(std::string_view name);
  ValueId use(std::string_view name);
  /// Reads the export schema's Argument. If `defines`, the names in it are new.
  Arg argument(const Json& json, bool defines);
  Arg single_argument(std::string_view kind, const Json& json, bool defines);
  BlockId subgraph(const Json& json);
  void node(const Json& json);

  struct Recorded {
    const Type* type = nullptr;
    const Layout* layout = nullptr;
    bool is_strided = true;
    ValueId value = {};
  };

  Program& program_;
  ParsedSizes& sizes_;
  Json json_;
  BlockId block_;
  size_t depth_;
  const Origin* origin_ = nullptr;
  std::unordered_map<std::string_view, Recorded> values_;
};

}  // namespace pt2c
