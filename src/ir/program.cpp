#include "ir/program.h"

#include <fmt/core.h>

#include <unordered_set>

namespace pt2c {
namespace {

/// Calls `visit(input, axis, dim)`. The value of a Python int has no axis.
template <typename Visit>
void for_each_input_dim(const Program& program, Visit visit) {
  for (const Input& input : program.inputs) {
    if (input.role != Input::Role::User || !input.value.value()) continue;
    const Type& type = program.graph.type_of(input.value.value());
    for (size_t axis = 0; axis < type.shape.size(); ++axis) visit(input, axis, type.shape[axis]);
    if (type.size) visit(input, std::nullopt, *type.size);
  }
}

}  // namespace

Program without_graph(const Program& program) {
  return {.graph = Graph(program.graph.shared_context()),
          .torch_version = program.torch_version,
          .input_structure = program.input_structure,
          .output_structure = program.output_structure,
          .archive = program.archive,
          .read_example = program.read_example};
}

void place_symbols(const Program& program) {
  for_each_input_dim(program, [&](const Input& input, std::optional<size_t> axis, Dim dim) {
    const Atom* symbol = dim.as_symbol();
    if (symbol == nullptr || !symbol->place.empty()) return;
    program.graph.context().dims.set_place(
        *symbol, axis ? fmt::format("{}:{}", input.name, *axis) : std::string(input.name));
  });
}

std::vector<const Atom*> input_symbols(const Program& program) {
  std::vector<const Atom*> found;
  std::unordered_set<const Atom*> seen;
  for_each_input_dim(program, [&](const Input&, std::optional<size_t>, Dim dim) {
    for (const Atom* symbol : symbols_in(dim)) {
      if (seen.insert(symbol).second) found.push_back(symbol);
    }
  });
  return found;
}

void bind_to_schema(Node& node, Program& program) {
  if (!node.op->has_schema()) {
    if (node.op->is_builtin()) node.names.clear();
    return;
  }
  const Match bound = match(node.op->signature, node.args, node.names, program.graph);
  if (bound) {
    node.args = bound.bound_arguments(node.op->signature);
    node.names.clear();
    return;
  }
  program.defects.push_back({kBadArguments,
                             fmt::format("the arguments of {} do not fit its schema: {}",
                                         node.op->name, bound.mismatches[0].reason),
                             node.origin,
                             {fmt::format("the schema is {}", node.op->schema)}});
}

}  // namespace pt2c
