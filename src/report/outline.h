#pragma once

// The graph as the page draws it: one list of nodes, in which each comes after those that it uses.

#include <map>
#include <unordered_map>

#include "ir/program.h"
#include "report/page_writer.h"

namespace pt2c::reporting {

class Outline {
 public:
  explicit Outline(const Program& program);

  /// The position of an archive's node in the list.
  std::optional<size_t> position_of(const Origin* origin) const;
  /// Writes `scopes`, `sources` and `nodes`.
  void write(PageWriter& json) const;

 private:
  /// One call of a module, or a subgraph. Scope 0 is the model.
  struct Scope {
    size_t parent = 0;
    std::string_view path;
    /// Empty for a module.
    std::string subgraph;
    /// The module's class, or the operator that runs the subgraph.
    std::string_view type;
  };

  /// An input, a call or an output.
  struct Entry {
    std::string_view kind;
    std::string_view name;
    std::vector<std::string> results;
    std::vector<size_t> inputs = {};
    const Node* call = nullptr;
    /// Empty where the archive does not tell.
    std::optional<size_t> scope = {};
    std::optional<size_t> source = {};
  };

  void add_block(const Block& block, size_t scope);
  void add_call(const Node& node, size_t enclosing);
  void add_subgraph(const Node& node, size_t argument, size_t scope);
  std::vector<size_t> producers_of(const Args& args) const;
  std::optional<size_t> scope_of(const Origin& origin, size_t enclosing);
  std::optional<size_t> source_of(const Origin& origin);
  std::string text_of(const Arg& arg) const;
  void write_arguments(PageWriter& json, const Node& node) const;

  const Graph& graph_;
  std::vector<Entry> entries_;
  std::vector<Scope> scopes_{1};
  std::vector<Location> sources_;
  /// For each value, the entry that it comes from. A weight has none.
  std::vector<std::optional<size_t>> producers_;
  std::unordered_map<uint32_t, std::string_view> weight_names_;
  std::unordered_map<const Origin*, size_t> positions_;
  std::map<std::pair<size_t, std::string_view>, size_t> scope_ids_;
  std::unordered_map<std::string_view, std::optional<size_t>> source_ids_;
};

}  // namespace pt2c::reporting
