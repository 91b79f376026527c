#pragma once

#include <optional>
#include <string>
#include <vector>

#include "diag/diagnostics.h"
#include "ir/graph.h"

namespace pt2c {

struct Input {
  enum class Role : uint8_t {
    User,
    /// A user's input that export froze to a Python constant.
    Frozen,
    Parameter,
    Buffer,
    Constant,
    /// In a lowered program: a weight that the program mutates, and so takes as an input.
    State,
  };

  Role role = Role::User;
  /// The argument's name for a user's input, else the weight's, such as `conv.weight`.
  std::string_view name;
  /// A value of the graph, which is a constant for a weight; or a literal if frozen.
  Arg value;
  /// The saved value of State.
  std::optional<pt2c::Constant> initial = {};

  bool is_weight() const { return role >= Role::Parameter && role <= Role::Constant; }
};

/// Describes the main block's output at the same position.
struct Output {
  std::string_view name;
  /// The index of the input whose new value this is. Empty for the model's own outputs.
  std::optional<size_t> updates = {};
};

/// A model: a graph and how it meets the outside.
struct Program {
  Graph graph;
  std::vector<Input> inputs = {};
  std::vector<Output> outputs = {};
  /// Conditions on the inputs' sizes that export relied on, as Python text.
  std::vector<std::string> guards = {};

  /// Ways in which the archive's graph is not well formed. Only a graph with none is lowered.
  std::vector<Finding> defects = {};
  std::string torch_version = {};
  /// Such as `TRAINING`, `ATEN` or `EDGE`.
  std::string dialect = {};
  /// How Python nests the arguments and results, in PyTorch's pytree JSON.
  std::string input_structure = {};
  std::string output_structure = {};
  /// What the output is to say of itself.
  std::vector<std::pair<std::string, std::string>> metadata = {};
  /// Null for a program that was not read from a file.
  std::shared_ptr<const InputFile> archive = {};
  /// Reads the leaves of the example that it was exported with: tensors, and ints with no axes.
  /// Those of other types are empty.
  std::function<std::vector<std::optional<Constant>>()> read_example = {};
};

/// A program with nothing in it yet, that is to be another form of `program`.
Program without_graph(const Program& program);

/// Tells each symbol of the user's inputs where it first appears, such as `image:0`.
void place_symbols(const Program& program);

/// The symbols that the user's inputs have, in order of appearance.
std::vector<const Atom*> input_symbols(const Program& program);

/// Binds the node's arguments to its schema, or adds a defect to `program`.
void bind_to_schema(Node& node, Program& program);

}  // namespace pt2c
