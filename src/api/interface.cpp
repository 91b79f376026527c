#include "pt2c/interface.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/text.h"
#include "ir/dimension_names.h"
#include "passes/substitute_symbols.h"
#include "verify/guards.h"

namespace pt2c {
namespace {

using Names = std::map<std::string, std::string>;

/// What becomes of the symbols that change.
struct SymbolChanges {
  std::map<const Atom*, int64_t> sizes;
  std::map<const Atom*, std::string> names;
};

void require_usable(const std::string& name) {
  if (name.empty() || printable(name) != name || parse_integer(name))
    throw Error(fmt::format("`{}` cannot be a name", printable(name)), "start it with a letter");
}

void fix_size(const Program& program, const std::string& name, int64_t wanted,
              SymbolChanges& changes) {
  const auto [size, symbol, factor, offset] = dimension_named(name, program, "cannot fix a size");
  const auto reject = [&](const std::string& why) {
    return Error(fmt::format("cannot fix {} to {}: {}", name, wanted, why));
  };
  const std::vector<const Atom*> of_inputs = input_symbols(program);
  if (std::count(of_inputs.begin(), of_inputs.end(), symbol) == 0)
    throw reject("the model computes it");
  for (const ValueId input : program.graph.main().inputs) {
    const std::vector<const Atom*> used = symbols_in(program.graph.type_of(input).size.value_or(0));
    if (std::count(used.begin(), used.end(), symbol) > 0)
      throw reject(fmt::format("it is the value of the int {}", program.graph[input].name));
  }
  const Interval range{std::max<int64_t>(size.range().min, 0), size.range().max};
  if (wanted < range.min || wanted > range.max) {
    throw reject(range.max == Interval::kUnbounded
                     ? fmt::format("it is at least {}", range.min)
                     : fmt::format("it lies from {} to {}", range.min, range.max));
  }
  const Dim steps = Dim(wanted) - offset;
  if (!(steps % factor).is(0)) throw reject("it is " + to_string(size));
  const int64_t value = (steps / factor).constant_term();
  if (changes.sizes.emplace(symbol, value).first->second != value)
    throw reject(fmt::format("{} is fixed to another size already", symbol->name));
}

void name_dimension(const Program& program, const std::string& old, const std::string& name,
                    SymbolChanges& changes) {
  require_usable(name);
  const NamedDimension found = dimension_named(old, program, "cannot rename a dimension");
  const auto reject = [&](const std::string& why) {
    return Error(fmt::format("cannot rename {} to {}: {}", old, name, why));
  };
  if (found.size.as_symbol() == nullptr)
    throw reject(fmt::format("it is {}, so rename {}", to_string(found.size), found.symbol->name));
  if (changes.sizes.contains(found.symbol)) throw reject("it is fixed to one size");
  const std::string& given = changes.names.emplace(found.symbol, name).first->second;
  if (given != name) throw reject(fmt::format("the same dimension is renamed to {}", given));
}

/// Dimensions with one name become one symbol, which only those of the inputs can promise to be.
void check_shared_names(const Program& program, const SymbolChanges& changes) {
  const std::vector<const Atom*> of_inputs = input_symbols(program);
  const auto is_input = [&](const Atom* symbol) {
    return std::count(of_inputs.begin(), of_inputs.end(), symbol) > 0;
  };
  for (const auto& [symbol, name] : changes.names) {
    const Atom* holder = program.graph.context().dims.find_symbol(name);
    if (holder != nullptr && !changes.names.contains(holder))
      throw Error(fmt::format("there is a dimension {} already", name));
    for (const auto& [other, other_name] : changes.names) {
      if (other == symbol || other_name != name) continue;
      if (!is_input(symbol) || symbol->range.min > other->range.max) {
        throw Error(fmt::format("{} and {} cannot both be {}, since they need not be equal",
                                symbol->name, other->name, name));
      }
    }
  }
}

Dim replacement(const Atom& symbol, DimPool& pool, const SymbolChanges& changes) {
  if (const auto size = changes.sizes.find(&symbol); size != changes.sizes.end())
    return size->second;
  const auto name = changes.names.find(&symbol);
  const Dim size = pool.symbol(name == changes.names.end() ? symbol.name : name->second);
  pool.narrow(*size.as_symbol(), symbol.range);
  return size;
}

Truth compare(std::string_view op, Dim a, Dim b) {
  if (op == "operator.eq") return a == b;
  if (op == "operator.ne") return a != b;
  if (op == "operator.lt") return a < b;
  if (op == "operator.le") return a <= b;
  if (op == "operator.gt") return a > b;
  return op == "operator.ge" ? a >= b : Truth::Unknown;
}

/// A model that would fail at every call is better not written.
void check_assertions(const Graph& graph) {
  const auto size_of = [&](const Arg& arg) -> std::optional<Dim> {
    if (arg.is(Arg::Kind::Int)) return arg.dim();
    return arg.value() ? graph.type_of(arg.value()).size : std::nullopt;
  };
  for (const NodeId id : graph.main().nodes) {
    const Node& node = graph[id];
    if (node.op->name != "aten::_assert_scalar") continue;
    const Node* test = graph.producer_of(node.arg("self").value());
    if (test == nullptr || test->args.size() != 2) continue;
    const std::optional<Dim> a = size_of(test->args[0]);
    const std::optional<Dim> b = size_of(test->args[1]);
    if (a && b && !possibly(compare(test->op->name, *a, *b)))
      throw Error(fmt::format("the model forbids these sizes: {}", node.arg("assert_msg").text()));
  }
}

void check_guards(const Program& program) {
  for (const UnprovedGuard& guard : unproved_guards(program)) {
    if (!guard.never_holds()) continue;
    throw Error(
        fmt::format("the graph does not hold for these sizes: export assumed {}", guard.condition),
        "export the model again, with inputs of these sizes");
  }
}

/// The names of the inputs, or of the outputs, in order.
using Ports = std::vector<std::string_view*>;

std::string_view* port_named(const Ports& ports, const std::string& key, std::string_view noun) {
  const std::optional<int64_t> position = parse_integer(key);
  if (position && *position >= 0 && *position < std::ssize(ports)) return ports[*position];
  const auto has_name = [&](const std::string_view* name) { return *name == key; };
  const auto count = std::count_if(ports.begin(), ports.end(), has_name);
  if (count == 1) return *std::find_if(ports.begin(), ports.end(), has_name);
  throw Error(count == 0 ? fmt::format("the model has no {} {}", noun, key)
                         : fmt::format("several {}s are called {}", noun, key),
              fmt::format("give a name, or a position from 0, among its {}: {}",
                          counted(ports.size(), noun),
                          join(ports, ", ", [](const std::string_view* name) { return *name; })));
}

void rename_ports(Program& program, const InterfaceChanges& changes) {
  Ports inputs;
  Ports outputs;
  std::set<std::string_view> weights;
  for (Input& input : program.inputs) {
    if (input.role == Input::Role::User) inputs.push_back(&input.name);
    if (input.is_weight()) weights.insert(input.name);
  }
  for (size_t i = 0; i < program.outputs.size(); ++i) {
    if (!program.outputs[i].updates && !program.graph.main().outputs[i].is_none())
      outputs.push_back(&program.outputs[i].name);
  }
  // All are looked up before any changes, so that two can swap their names.
  std::map<std::string_view*, std::string_view> renamed;
  const auto plan = [&](const Ports& ports, const Names& names, std::string_view noun) {
    for (const auto& [key, name] : names) {
      require_usable(name);
      if (!renamed.emplace(port_named(ports, key, noun), program.graph.context().keep(name)).second)
        throw Error(fmt::format("the {} {} is renamed twice", noun, key));
    }
  };
  plan(inputs, changes.input_names, "input");
  plan(outputs, changes.output_names, "output");
  for (const auto& [port, name] : renamed) *port = name;

  // An output that keeps its name yields it, as one that repeats an input or an output does.
  std::set<std::string_view> taken;
  const auto take = [&](std::string_view name, bool is_output) {
    if (!taken.insert(name).second || (is_output && weights.contains(name)))
      throw Error(fmt::format("the name {} is taken by an input, an output or a weight", name));
  };
  for (const std::string_view* name : inputs) take(*name, false);
  for (std::string_view* name : outputs) {
    if (renamed.contains(name)) take(*name, true);
  }
  for (std::string_view* name : outputs) {
    const auto is_same = [&](const auto& entry) { return entry.second == *name; };
    if (!renamed.contains(name) && std::any_of(renamed.begin(), renamed.end(), is_same))
      *name = program.graph.context().keep(std::string(*name) + ".1");
  }
}

}  // namespace

Model with_interface(const Model& model, const InterfaceChanges& changes) {
  const Program& source = model.program();
  // Nothing lowers a malformed graph, and what is reported about it needs no new names.
  if (!source.defects.empty()) return model;
  if (changes.input_names.empty() && changes.output_names.empty() &&
      changes.dimension_names.empty() && changes.sizes.empty())
    return model;
  SymbolChanges symbols;
  for (const auto& [name, size] : changes.sizes) fix_size(source, name, size, symbols);
  for (const auto& [old, name] : changes.dimension_names)
    name_dimension(source, old, name, symbols);
  check_shared_names(source, symbols);
  const std::shared_ptr<Program> program = substitute_symbols(
      source,
      [&](const Atom& symbol, DimPool& pool) { return replacement(symbol, pool, symbols); });
  check_assertions(program->graph);
  check_guards(*program);
  rename_ports(*program, changes);
  place_symbols(*program);
  return Model(program);
}

}  // namespace pt2c
