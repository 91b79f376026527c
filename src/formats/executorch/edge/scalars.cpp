#include "formats/executorch/edge/scalars.h"

#include "ir/builder.h"
#include "ops/core/promotion.h"

namespace pt2c::edge {
namespace {

Arg element_of(Tensor x) {
  const Graph& graph = Builder::current().graph();
  const Node* producer = graph.producer_of(x.id());
  if (producer != nullptr && producer->op->name == "aten::scalar_tensor" &&
      x.dtype() == DType::Int64) {
    return producer->args[0];
  }
  if (is_floating(x.dtype())) {
    return prim("aten::_local_scalar_dense", {cast(x, compute_type(x.dtype()))}, DType::Float64);
  }
  return prim("aten::_local_scalar_dense", {x}, is_bool(x.dtype()) ? DType::Bool : DType::Int64);
}

Arg symbol_value(const Atom& symbol) {
  const SymbolSource* source = Builder::current().source_of(symbol);
  if (source == nullptr) refuse("the size " + symbol.name + " follows from no input and no result");
  if (!source->value) return runtime_int(source->expression);
  if (source->axis) return prim("aten::sym_size.int", {source->value, *source->axis});
  return element_of(cast(Tensor(source->value), DType::Int64));
}

Arg atom_value(const Atom& atom) {
  if (atom.kind == Atom::Kind::Symbol) return symbol_value(atom);
  const Arg a = runtime_int(atom.lhs);
  const Arg b = runtime_int(atom.rhs);
  if (atom.kind == Atom::Kind::Min) return prim("executorch_prim::sym_min.Scalar", {a, b});
  if (atom.kind == Atom::Kind::Max) return prim("executorch_prim::sym_max.Scalar", {a, b});
  Arg quotient = prim("executorch_prim::floordiv.Scalar", {a, b});
  if (atom.kind == Atom::Kind::FloorDiv) return quotient;
  // The runtime's own `mod` has the sign of the dividend, unlike Python's.
  return prim("executorch_prim::sub.Scalar",
              {a, prim("executorch_prim::mul.Scalar", {quotient, b})});
}

Arg term_value(const Term& term) {
  Arg product = term.coefficient;
  for (const Atom* factor : term.factors) {
    const Arg value = atom_value(*factor);
    product = product == Arg(1) ? value : prim("executorch_prim::mul.Scalar", {product, value});
  }
  return product;
}

}  // namespace

Arg prim(std::string_view op, Args args, DType result) {
  Builder& builder = Builder::current();
  return builder.emit({&builder.context().operator_named(op), std::move(args)},
                      {Type::number(result)})[0];
}

Arg runtime_int(Dim size) {
  if (size.is_static()) return size;
  Arg total;
  for (const Term& term : terms_of(size)) {
    const Arg value = term_value(term);
    total = total.is_none() ? value : prim("executorch_prim::add.Scalar", {total, value});
  }
  return total;
}

Arg runtime_scalar(Scalar x) {
  if (const std::optional<Dim> size = x.type().size) return runtime_int(*size);
  const std::optional<std::vector<Element>> known = known_elements(x);
  if (!known) return element_of(Builder::current().as_tensor(x));
  const Element element = known->at(0);
  if (is_floating(x.dtype())) return element.real;
  return is_bool(x.dtype()) ? Arg(element.integer != 0) : Arg(element.integer);
}

}  // namespace pt2c::edge
