#include "passes/substitute_symbols.h"

#include "sym/substitution.h"

namespace pt2c {
namespace {

/// The same values, nodes and blocks under the same ids, in another context.
Graph substituted(const Graph& source, const std::shared_ptr<Context>& context,
                  Substitution& substitution) {
  Graph graph(context);
  for (size_t i = 0; i < source.value_count(); ++i) {
    const Value& value = source[ValueId(i)];
    Type type = *value.type;
    type.shape = substitution.of(type.shape);
    if (type.size) type.size = substitution.of(*type.size);
    const ValueId id = graph.add_value(type, value.name);
    if (const Constant* constant = source.constant_of(id)) graph.set_constant(id, *constant);
    if (value.layout == nullptr) continue;
    graph[id].layout = context->keep(
        Layout{substitution.of(value.layout->strides), substitution.of(value.layout->offset)});
  }
  for (size_t i = 0; i < source.node_count(); ++i) {
    Node node = source[NodeId(i)];
    node.op = &context->operator_named(node.op->name);
    graph.add_node(Graph::kMain, std::move(node));  // Its block is put right below.
  }
  graph.main() = source.main();
  for (size_t i = 1; i < source.block_count(); ++i) graph[graph.add_block()] = source[BlockId(i)];
  graph.replace_uses([&](Arg& leaf) {
    if (leaf.is(Arg::Kind::Int)) leaf = substitution.of(leaf.dim());
  });
  return graph;
}

}  // namespace

std::shared_ptr<Program> substitute_symbols(
    const Program& source, const std::function<Dim(const Atom&, DimPool&)>& replace) {
  struct Contexts {
    std::shared_ptr<Context> old;
    Context fresh;
  };
  const auto both = std::make_shared<Contexts>();
  both->old = source.graph.shared_context();
  Substitution substitution([&](const Atom& symbol) { return replace(symbol, both->fresh.dims); });
  // In the order of their creation, which orders the terms of every expression.
  for (const Atom& atom : both->old->dims.atoms()) {
    if (atom.kind == Atom::Kind::Symbol) substitution.of(atom);
  }
  auto program = std::make_shared<Program>(source);
  program->graph = substituted(source.graph, {both, &both->fresh}, substitution);
  return program;
}

}  // namespace pt2c
