#include "run/inputs.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "pt2c/error.h"

namespace pt2c {

std::vector<std::optional<size_t>> match_names(const Program& program,
                                               const std::vector<std::string>& names) {
  const std::vector<const Input*> inputs = given_inputs(program);
  std::vector<std::optional<size_t>> places;
  for (const Input* input : inputs) {
    auto found = std::ranges::find(names, input->name);
    if (found == names.end())
      found = std::ranges::find(names, fmt::format("arr_{}", places.size()));
    if (found == names.end() && places.empty()) found = std::ranges::find(names, "");
    places.push_back(found != names.end() ? std::optional(found - names.begin()) : std::nullopt);
  }
  return places;
}

Error missing_input(const Program& program, const Input& input, std::string_view source,
                    const std::vector<std::string>& names) {
  const std::string has = names.empty()      ? "no tensor"
                          : names[0].empty() ? "one tensor"
                                             : join(names, ", ");
  return Error(fmt::format("{} lacks the input {}: it has {}", source, input.name, has),
               "the model takes " +
                   join(given_inputs(program), ", ", [](const Input* each) { return each->name; }));
}

bool has_shape(const Ints& sizes, const Shape& shape) {
  return std::ranges::equal(sizes, shape, [](int64_t size, Dim wanted) {
    return !wanted.is_static() || wanted.is(size);
  });
}

Array fitted(const Array& x, const Input& input, const Graph& graph, std::string_view source) {
  const Type& type = graph.type_of(input.value.value());
  const Error misfit(fmt::format("{} has {} for the input {}, which is {}", source,
                                 to_string(Type{x.dtype(), to_shape(x.sizes())}), input.name,
                                 to_string(type)));
  if (!has_shape(x.sizes(), type.shape) || is_floating(x.dtype()) != is_floating(type.dtype))
    throw Error(misfit);
  Array y = x.cast_to(type.dtype);
  for (int64_t i = 0; x.dtype() != type.dtype && !is_floating(type.dtype) && i < x.numel(); ++i) {
    if (x.at(i).real != y.at(i).real)
      throw Error(fmt::format("{}, and {} does not fit", misfit.what(), x.at(i).integer));
  }
  return y;
}

}  // namespace pt2c
