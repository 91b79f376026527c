#include "ir/builder.h"

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "base/text.h"

namespace pt2c {
namespace {

thread_local Builder* current_builder = nullptr;

size_t hash_of(const Node& node) {
  size_t hash = std::hash<const Operator*>()(node.op);
  for (const Arg& arg : node.args) hash = hash_combine(hash, arg.hash());
  return hash;
}

}  // namespace

Builder::Builder(Graph& graph, bool records_symbols)
    : graph_(graph),
      outer_(std::exchange(current_builder, this)),
      records_symbols_(records_symbols) {}

Builder::~Builder() { current_builder = outer_; }

Builder& Builder::current() {
  if (current_builder == nullptr) throw std::logic_error("a rule ran outside a conversion");
  return *current_builder;
}

void Builder::begin_step(const Origin* origin, Demand demand) {
  demand_ = demand;
  origin_ = origin;
  ++step_;
}

Tensors Builder::emit(Node node, const Types& results) {
  const size_t hash = hash_of(node);
  const auto same_type = [&](ValueId id, const Type& type) {
    return graph_.dtype_of(id) == type.dtype &&
           graph_.type_of(id).shape.size() == type.shape.size();
  };
  const auto is_gone = [&](uint32_t id) { return !in_scope_[id]; };
  const auto is_same = [&](uint32_t id) {
    const Node& earlier = graph_[NodeId(id)];
    return !is_gone(id) && earlier.op == node.op && earlier.args == node.args &&
           earlier.names == node.names &&
           std::equal(earlier.results.begin(), earlier.results.end(), results.begin(),
                      results.end(), same_type);
  };
  if (const uint32_t* id = nodes_by_hash_.find(hash, is_same)) {
    const std::vector<ValueId>& shared = graph_[NodeId(*id)].results;
    return {shared.begin(), shared.end()};
  }
  // A node never comes back into scope, and each of many blocks may leave this one behind.
  if (uint32_t* id = nodes_by_hash_.find(hash, is_gone)) {
    *id = NodeId(graph_.node_count()).index;
  } else {
    nodes_by_hash_.add(hash, graph_.node_count());
  }
  return emit_unshared(std::move(node), results);
}

Tensors Builder::emit_unshared(Node node, const Types& results) {
  in_scope_.resize(graph_.node_count() + 1);
  node.origin = origin_;
  node.step = step_;
  for (const Type& type : results) node.results.push_back(graph_.add_value(type));
  const NodeId id = graph_.add_node(block_, std::move(node));
  in_scope_[id.index] = true;
  for (const ValueId result : graph_[id].results) define_new_symbols(result);
  return {graph_[id].results.begin(), graph_[id].results.end()};
}

Tensor Builder::input(const Type& type, std::string_view name) {
  Type stored{real_dtype(type.dtype), type.shape};
  if (is_complex(type.dtype)) stored.shape.emplace_back(2);
  const ValueId id = graph_.add_value(stored, name);
  graph_[block_].inputs.push_back(id);
  define_new_symbols(id);
  return is_complex(type.dtype) ? as_complex(Tensor(id)) : Tensor(id);
}

Tensor Builder::constant(const Constant& constant, std::string_view name) {
  if (is_complex(constant.dtype)) return as_complex(this->constant(constant.as_pairs(), name));
  const size_t hash = constant.view_hash();
  const auto is_same = [&](uint32_t id) {
    return graph_.constant_of(ValueId(id))->is_same_view(constant);
  };
  if (const uint32_t* id = views_by_hash_.find(hash, is_same)) return Tensor(ValueId(*id));
  const ValueId id = graph_.add_constant(constant, name);
  views_by_hash_.add(hash, id.index);
  return Tensor(id);
}

Tensor Builder::literal(const Type& type, const std::vector<Element>& elements) {
  return share_constant(type, store_elements(type.dtype, elements));
}

Tensor Builder::share_constant(const Type& type, std::string bytes) {
  const Type* interned = context().intern(type);
  const auto type_key = reinterpret_cast<uintptr_t>(interned);
  std::string key = bytes + std::string(reinterpret_cast<const char*>(&type_key), sizeof type_key);
  if (const auto known = literals_.find(key); known != literals_.end())
    return Tensor(known->second);
  const ValueId id = graph_.add_constant(
      Constant::from_bytes(type.dtype, fixed(type.shape, "a constant's size"), std::move(bytes)));
  graph_[id].type = interned;
  literals_.emplace(std::move(key), id);
  return Tensor(id);
}

BlockId Builder::block(const Types& inputs, const std::function<Tensors(const Tensors&)>& body) {
  const BlockId inner = graph_.add_block();
  const BlockId outer = std::exchange(block_, inner);
  const Origin* const origin = origin_;
  const Checkpoint start = checkpoint();
  const auto leave = [&] {
    leave_scope(start);
    block_ = outer;
    origin_ = origin;
  };
  try {
    Tensors arguments;
    for (const Type& type : inputs) arguments.push_back(input(type));
    for (const Tensor result : body(arguments))
      graph_[inner].outputs.push_back(as_pairs(as_tensor(result)));
  } catch (...) {
    leave();
    throw;
  }
  leave();
  return inner;
}

Scalar Builder::as_number(Tensor x, std::optional<Dim> size) {
  if (x.is_number() && (x.type().size || !size)) return x;
  x = as_tensor(x);
  if (const Constant* known = graph_.constant_of(x.id())) {
    const std::vector<Element> elements = known->elements();
    if (is_integer(x.dtype())) size = elements[0].integer;
    return literal({x.dtype(), {}, true, size}, elements);
  }
  // An int has a symbol at least, so that it can serve as a size.
  const bool is_nameless = is_integer(x.dtype()) && !size;
  const Type type{x.dtype(), {}, true, is_nameless ? context().dims.fresh_symbol({}) : size};
  return emit({&context().operator_named(kNumber), {x, size}}, {type})[0];
}

Tensor Builder::as_tensor(Scalar x) {
  if (!x.is_number()) return x;
  if (const Constant* known = graph_.constant_of(x.id()))
    return share_constant({x.dtype()}, known->bytes());
  return Tensor(graph_.producer_of(x.id())->args[0].value());
}

Tensor Builder::as_complex(Tensor pairs) {
  require(pairs.rank() > 0 && pairs.size(-1).is(2), "the last axis must have size 2");
  require(is_floating(pairs.dtype()) && real_dtype(complex_dtype(pairs.dtype())) == pairs.dtype(),
          "no complex dtype has parts of this dtype");
  const Type type{complex_dtype(pairs.dtype()), {pairs.shape().begin(), pairs.shape().end() - 1}};
  return emit({&context().operator_named(kComplex), {pairs}}, {type})[0];
}

Tensor Builder::as_pairs(Tensor x) {
  if (!is_complex(x.dtype())) return x;
  const Node* wrapper = graph_.producer_of(as_tensor(x).id());
  if (wrapper == nullptr || wrapper->op->name != kComplex) {
    throw std::logic_error("a complex tensor is not made of pairs");
  }
  return Tensor(wrapper->args[0].value());
}

const SymbolSource* Builder::source_of(const Atom& symbol) const {
  const auto found = sources_.find(&symbol);
  return found == sources_.end() ? nullptr : &found->second;
}

void Builder::define(const Atom& symbol, SymbolSource source) {
  if (!sources_.try_emplace(&symbol, source).second) return;
  defined_.push_back(&symbol);
  if (!records_symbols_) return;
  const Dim size = context().dims.sum({{1, {&symbol}}});
  emit_unshared(
      {&context().operator_named(kSymbol), {size, source.value, source.axis, source.expression}},
      {});
}

void Builder::define_as_recorded(const Args& args) {
  const std::optional<int64_t> axis =
      args[2].is_none() ? std::nullopt : args[2].dim().static_value();
  define(*args[0].dim().as_symbol(), {args[1].value(), axis, args[3].dim()});
}

void Builder::define_new_symbols(ValueId value) {
  const Type& type = graph_.type_of(value);
  for (size_t axis = 0; axis < type.shape.size(); ++axis) {
    const Dim size = type.shape[axis];
    if (const Atom* symbol = size.as_symbol()) define(*symbol, {value, static_cast<int64_t>(axis)});
  }
  if (const Atom* symbol = type.size.value_or(0).as_symbol()) define(*symbol, {value});
}

bool Builder::is_computable(Dim size) const {
  const std::vector<const Atom*> symbols = symbols_in(size);
  return std::all_of(symbols.begin(), symbols.end(),
                     [&](const Atom* symbol) { return sources_.contains(symbol); });
}

Dim Builder::measure(Tensor x, size_t axis) {
  const Dim size = context().dims.fresh_symbol(x.shape()[axis].range());
  define(*size.as_symbol(), {x.id(), static_cast<int64_t>(axis)});
  return size;
}

bool Builder::solve(Dim wanted, Dim known) {
  if (is_computable(wanted)) return true;
  if (!is_computable(known)) return false;
  for (const Term& term : wanted.polynomial()->terms) {
    const Atom& unknown = *term.factors[0];
    if (term.factors.size() > 1 || unknown.kind != Atom::Kind::Symbol) continue;
    const Dim rest = wanted - context().dims.sum({term});
    if (!is_computable(rest)) continue;
    const Dim solution = (known - rest) / term.coefficient;
    define(unknown, {.expression = solution});
    context().dims.narrow(unknown, solution.range());
    return true;
  }
  return false;
}

Builder::Checkpoint Builder::checkpoint() const {
  return {graph_[block_].nodes.size(), defined_.size()};
}

void Builder::leave_scope(Checkpoint from) {
  const std::vector<NodeId>& nodes = graph_[block_].nodes;
  for (size_t i = from.nodes; i < nodes.size(); ++i) in_scope_[nodes[i].index] = false;
  for (; defined_.size() > from.symbols; defined_.pop_back()) sources_.erase(defined_.back());
}

void Builder::undo(Checkpoint to) {
  leave_scope(to);
  graph_[block_].nodes.resize(to.nodes);
}

std::string where_symbols(const Shape& sizes) {
  std::vector<std::string> places;
  for (const Dim size : sizes) {
    for (const Atom* symbol : symbols_in(size)) {
      const std::string place = symbol->name + (symbol->place.empty() ? " is computed at run time"
                                                                      : " is " + symbol->place);
      if (std::find(places.begin(), places.end(), place) == places.end()) places.push_back(place);
    }
  }
  return places.empty() ? "" : ", where " + join(places, " and ");
}

}  // namespace pt2c
