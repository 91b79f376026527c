#include "formats/coreai/encoder.h"

#include <fmt/core.h>

#include <cmath>
#include <map>
#include <unordered_map>

#include "formats/coreai/dialect.h"
#include "formats/coreai/nodes.h"
#include "formats/unique_names.h"

namespace pt2c::coreai {
namespace {

/// A function or a composite.
struct GraphParts {
  std::string name = {};
  mlir::Region body = {};
  Indices argument_attributes = {};
  Indices result_attributes = {};
  std::optional<Index> composite = {};
};

class ModuleEncoder {
 public:
  Index name_attribute(std::string_view name) {
    return dialect.named("aicode.name", {dialect.string(name)});
  }

  /// Its body ends in `results`.
  void add_graph(GraphParts graph, const Operands& results) {
    Indices argument_types;
    Indices result_types;
    for (const mlir::Value argument : graph.body.arguments) argument_types.push_back(argument.type);
    for (const Operand& result : results) result_types.push_back(result.value.type);
    Writer(dialect, graph.body).append("dataflow.output_v1", results);
    const Index is_composite = dialect.boolean(graph.composite.has_value(), false);
    const mlir::Encoding properties{dialect.array(graph.argument_attributes),
                                    graph.composite ? *graph.composite * 2 + 1 : 0,
                                    dialect.boolean(false, false),  // externalize
                                    dialect.signature(argument_types, result_types),
                                    is_composite,  // isPrivate
                                    dialect.string(graph.name),
                                    is_composite,       // noInline
                                    dialect.array({}),  // paramDecls
                                    dialect.array(graph.result_attributes)};
    graphs.push_back({.name = dialect.module.operator_name("dataflow.graph_v1"),
                      .properties = dialect.module.properties(properties),
                      .is_isolated = true});
    graphs.back().regions.push_back(std::move(graph.body));
  }

  Dialect dialect;
  std::vector<mlir::Operation> graphs;
  /// The name of each, by its declaration and the types of its operands.
  std::map<Indices, std::string> composites;
};

/// What the runtime infers for a `concat`, which may be less or more than `type` says.
TensorType joined_type(const Operands& operands, TensorType type, int64_t axis) {
  for (int64_t i = 0; i < type.rank(); ++i) {
    int64_t& size = type.sizes[i] = i == axis ? 0 : kDynamic;
    for (const Operand& part : std::span(operands).subspan(1)) {
      const int64_t own = part.type.sizes[i];
      if (i != axis) size = std::max(size, own);
      if (i == axis) size = std::min(size, own) == kDynamic ? kDynamic : size + own;
    }
  }
  return type;
}

/// Encodes the nodes of one region.
class RegionEncoder {
 public:
  /// It may use the values of `outer`.
  RegionEncoder(ModuleEncoder& module, const Graph& graph, mlir::Region& region,
                const RegionEncoder* outer = nullptr)
      : writer(module.dialect, region), module_(module), graph_(graph), outer_(outer) {}

  TensorType type_of(ValueId id) const {
    TensorType type{graph_.dtype_of(id)};
    for (const Dim size : graph_.type_of(id).shape)
      type.sizes.push_back(size.static_value().value_or(kDynamic));
    return type;
  }

  void define(ValueId id, const Operand& operand) { values_[id.index] = operand; }

  Operands arguments_for(BlockId block) {
    Operands arguments;
    for (const ValueId id : graph_[block].inputs) arguments.push_back(writer.argument(type_of(id)));
    return arguments;
  }

  /// Gives its outputs.
  Operands encode(BlockId block, const Operands& inputs) {
    for (size_t i = 0; i < inputs.size(); ++i) define(graph_[block].inputs[i], inputs[i]);
    for (const NodeId id : graph_[block].nodes) {
      const Operands results = encode(graph_[id]);
      for (size_t i = 0; i < results.size(); ++i) define(graph_[id].results[i], results[i]);
    }
    return operands_for(graph_[block].outputs);
  }

  /// Types must match exactly where a value enters or leaves a region.
  Operand conformed(const Operand& x, const TensorType& type) {
    return x.type == type ? x : writer.add("cast", {x}, type);
  }

  Writer writer;

 private:
  Dialect& dialect() const { return module_.dialect; }

  Operand operand_for(ValueId id) {
    for (const RegionEncoder* scope = this; scope != nullptr; scope = scope->outer_) {
      if (const auto found = scope->values_.find(id.index); found != scope->values_.end())
        return found->second;
    }
    return values_[id.index] =
               writer.constant(type_of(id), dialect().elements(*graph_.constant_of(id), false));
  }

  Operands operands_for(const Args& args) {
    Operands operands;
    for_each_value(args, [&](ValueId id) { operands.push_back(operand_for(id)); });
    return operands;
  }

  Operands conformed(Operands values, const std::vector<TensorType>& types) {
    for (size_t i = 0; i < values.size(); ++i) values[i] = conformed(values[i], types[i]);
    return values;
  }

  std::vector<TensorType> types_of(const std::vector<ValueId>& ids) const {
    std::vector<TensorType> types;
    types.reserve(ids.size());
    for (const ValueId id : ids) types.push_back(type_of(id));
    return types;
  }

  Operands append(std::string_view spelling, const Operands& operands,
                  const std::vector<TensorType>& types, std::vector<mlir::Region> regions,
                  std::optional<Index> properties = {}) {
    Indices indices;
    for (const TensorType& type : types) indices.push_back(dialect().tensor(type));
    mlir::Operation& op = writer.append(spelling, operands, indices);
    op.regions = std::move(regions);
    op.properties = properties;
    Operands results;
    for (size_t i = 0; i < types.size(); ++i) results.push_back({op.results[i], types[i]});
    return results;
  }

  Operands encode(const Node& node) {
    const NodeView view(node);
    const std::vector<TensorType> types = types_of(node.results);
    if (view.name() == kNibbles || view.name() == kSplat) return {stored(view, types[0])};
    const Operands operands = operands_for(view.operands());
    if (view.name() == kSplice) return encode(view.block(0), operands);
    if (view.name() == kIfElse) return if_else(view, operands, types);
    if (view.name() == kWhile) return conformed(loop(view, operands), types);
    if (view.name() == kComposite) return invoke(view, operands, types[0]);
    if (view.name() == "concat") {
      const int64_t axis = graph_.constant_of(view.operands()[0].value())->elements()[0].integer;
      return {conformed(writer.add("concat", operands, joined_type(operands, types[0], axis)),
                        types[0])};
    }
    const Arg& attribute = view.attribute();
    return {
        writer.add(view.name(), operands, types[0], attribute.is_none() ? "" : attribute.text())};
  }

  Operand stored(const NodeView& view, TensorType type) {
    const Constant& constant = *graph_.constant_of(view.operands()[0].value());
    type.is_nibbles = view.name() == kNibbles || !view.attribute().is_none();
    return writer.constant(type, view.name() == kSplat ? dialect().splat(constant.bytes())
                                                       : dialect().elements(constant, true));
  }

  Operands if_else(const NodeView& view, const Operands& condition,
                   const std::vector<TensorType>& types) {
    std::vector<mlir::Region> regions(2);
    for (const size_t i : {0, 1}) {
      RegionEncoder branch(module_, graph_, regions[i], this);
      branch.writer.append(kYield, branch.conformed(branch.encode(view.block(i), {}), types));
    }
    return append("controlflow.if_v1", condition, types, std::move(regions));
  }

  /// The runtime reuses the memory of a loop's values while the next step still reads them, unless
  /// they are copied at both ends of a step. These are copies that its optimiser leaves.
  Operands copied(Operands values) {
    for (Operand& x : values) {
      const DType dtype = x.type.dtype;
      const Element lowest = is_floating(dtype)
                                 ? Element::of_real(-INFINITY)
                                 : Element::of_integer(is_bool(dtype) ? 0 : integer_min(dtype));
      x = writer.add(is_bool(dtype) ? "broadcasting_not_equal" : "broadcasting_maximum",
                     {x, writer.filled({dtype}, lowest)}, x.type);
    }
    return values;
  }

  Operands loop(const NodeView& view, const Operands& start) {
    const std::vector<TensorType> types = types_of(graph_[view.block(0)].inputs);
    std::vector<mlir::Region> regions(2);
    RegionEncoder test(module_, graph_, regions[0], this);
    Operands verdict = test.arguments_for(view.block(0));
    verdict.insert(verdict.begin(), test.encode(view.block(0), verdict)[0]);
    test.writer.append("controlflow.condition_v1", verdict);
    RegionEncoder step(module_, graph_, regions[1], this);
    const Operands next =
        step.encode(view.block(1), step.copied(step.arguments_for(view.block(1))));
    step.writer.append(kYield, step.conformed(step.copied(next), types));
    return append("controlflow.while_v1", conformed(start, types), types, std::move(regions));
  }

  Index attribute_for(const Arg& value) {
    Indices items;
    switch (value.kind()) {
      case Arg::Kind::Bool: return dialect().boolean(value.boolean(), true);
      case Arg::Kind::Float: return dialect().real(static_cast<float>(value.real()));
      case Arg::Kind::Int: return dialect().integer(value.dim().constant_term());
      case Arg::Kind::List:
        for (const Arg& item : value.items()) items.push_back(attribute_for(item));
        return dialect().array(items);
      default: return dialect().string(value.text());
    }
  }

  Index declaration_for(const Args& parts) {
    Indices settings;
    for (const Arg& each : parts[2].items())
      settings.push_back(dialect().named(each.items()[0].text(), {attribute_for(each.items()[1])}));
    return dialect().named(parts[0].text(),
                           {dialect().named("input_names", {attribute_for(parts[1])}),
                            dialect().named("op_attrs", {dialect().dictionary(settings)}),
                            dialect().named("output_names", {attribute_for(Args{"output"})})});
  }

  /// The layers of a model share one graph.
  Operands invoke(const NodeView& view, const Operands& operands, const TensorType& result) {
    const Args& parts = view.attribute().items();
    Indices key{declaration_for(parts)};
    for (const Operand& operand : operands) key.push_back(operand.value.type);
    std::string& name = module_.composites[key];
    if (name.empty()) {
      name = fmt::format("{}.{}", parts[0].text(), module_.composites.size());
      GraphParts graph{.name = name, .composite = key[0]};
      for (const Arg& input : parts[1].items())
        graph.argument_attributes.push_back(
            dialect().array({module_.name_attribute(input.text())}));
      RegionEncoder body(module_, graph_, graph.body);
      Operands arguments;
      for (const Operand& operand : operands)
        arguments.push_back(body.writer.argument(operand.type));
      // Its operands may be float16 where its block computes in float32.
      arguments = body.conformed(arguments, types_of(graph_[view.block(0)].inputs));
      const Operands outputs = body.conformed(body.encode(view.block(0), arguments), {result});
      module_.add_graph(std::move(graph), outputs);
    }
    const Index none = dialect().array({});
    return append("dataflow.invoke_v1", operands, {result}, {},
                  dialect().module.properties({none, dialect().callee(name), none}));
  }

  ModuleEncoder& module_;
  const Graph& graph_;
  const RegionEncoder* outer_;
  std::unordered_map<uint32_t, Operand> values_;
};

/// State is a handle among the arguments, and a token among the results that orders its write.
void add_function(ModuleEncoder& module, const NamedProgram& function) {
  const Program& program = *function.program;
  Dialect& dialect = module.dialect;
  GraphParts graph{function.name};
  RegionEncoder body(module, program.graph, graph.body);
  struct State {
    Operand handle;
    Operand token;
  };
  std::map<size_t, State> states;
  for (size_t i = 0; i < program.inputs.size(); ++i) {
    const Input& input = program.inputs[i];
    const ValueId id = input.value.value();
    if (!id) continue;
    const TensorType type = body.type_of(id);
    Indices attributes{module.name_attribute(input.name)};
    if (input.role == Input::Role::State) {
      const Operand handle{
          graph.body.arguments.emplace_back(dialect.module.value(dialect.handle(type))), type};
      const Operand start{
          body.writer.append("dataflow.create_token_v1", {}, {dialect.token()}).results[0]};
      const mlir::Values read = body.writer
                                    .append("dataflow.read_handle_v1", {handle, start},
                                            {dialect.tensor(type), dialect.token()})
                                    .results;
      body.define(id, {read[0], type});
      states[i] = {handle, {read[1]}};
      attributes.insert(attributes.begin(), dialect.named("MutableBuffers.buffer_mutation",
                                                          {dialect.string(input.name)}));
    } else {
      body.define(id, body.writer.argument(type));
    }
    graph.argument_attributes.push_back(dialect.array(attributes));
  }
  const Operands outputs = body.encode(Graph::kMain, {});
  Operands results;
  UniqueNames names;
  for (const auto& each : states) names.add(program.inputs[each.first].name);
  const auto give = [&](const Operand& result, std::string_view name) {
    results.push_back(result);
    graph.result_attributes.push_back(dialect.array({module.name_attribute(name)}));
  };
  auto value = outputs.begin();
  for (size_t i = 0; i < program.outputs.size(); ++i) {
    if (!program.graph.main().outputs[i].value()) continue;
    const auto state = states.find(program.outputs[i].updates.value_or(SIZE_MAX));
    if (state == states.end()) {
      give(*value++, names.add(program.outputs[i].name));
      continue;
    }
    auto& [handle, token] = state->second;
    const Operands operands{handle, body.conformed(*value++, handle.type), token};
    token = {
        body.writer.append("dataflow.write_handle_v1", operands, {dialect.token()}).results[0]};
  }
  for (const auto& [input, state] : states) give(state.token, program.inputs[input].name);
  module.add_graph(std::move(graph), results);
}

}  // namespace

FilePlan encode(std::span<const NamedProgram> functions) {
  ModuleEncoder module;
  for (const NamedProgram& function : functions) add_function(module, function);
  return module.dialect.plan(std::move(module.graphs));
}

}  // namespace pt2c::coreai
