#include "ir/dimension_names.h"

#include <fmt/core.h>

#include "base/text.h"
#include "pt2c/error.h"

namespace pt2c {
namespace {

std::optional<Dim> size_named(std::string_view name, const Program& program) {
  DimPool& dims = program.graph.context().dims;
  if (dims.find_symbol(name) != nullptr) return dims.symbol(name);
  const std::optional<int64_t> axis = parse_integer(after(name, ":"));
  for (const Input& input : program.inputs) {
    if (!axis || input.is_weight() || input.name != before(name, ":") || !input.value.value())
      continue;
    const Shape& shape = program.graph.type_of(input.value.value()).shape;
    const auto rank = static_cast<int64_t>(shape.size());
    if (*axis >= -rank && *axis < rank) return shape[*axis < 0 ? *axis + rank : *axis];
  }
  return std::nullopt;
}

std::string dynamic_dimensions(const Program& program) {
  const std::vector<const Atom*> symbols = input_symbols(program);
  if (symbols.empty()) return "this model's inputs have no dynamic dimensions";
  return "the dynamic dimensions are " + join(symbols, ", ", [](const Atom* symbol) {
           return symbol->place.empty() ? symbol->name
                                        : fmt::format("{} ({})", symbol->place, symbol->name);
         });
}

}  // namespace

NamedDimension dimension_named(std::string_view name, const Program& program,
                               std::string_view context) {
  const std::optional<Dim> size = size_named(name, program);
  if (!size || size->is_static()) {
    throw Error(fmt::format("{}: {} is not a dynamic dimension", context, printable(name)),
                dynamic_dimensions(program));
  }
  const std::vector<Term>& terms = size->polynomial()->terms;
  const Atom& symbol = *terms[0].factors[0];
  if (terms.size() > 1 || terms[0].factors.size() > 1 || terms[0].coefficient < 0 ||
      symbol.kind != Atom::Kind::Symbol) {
    throw Error(fmt::format("{}: {} is {}", context, printable(name), to_string(*size)),
                "name each of its symbols instead");
  }
  return {*size, &symbol, terms[0].coefficient, size->constant_term()};
}

}  // namespace pt2c
