#pragma once

// Fits tensors that a user gives to the inputs of a lowered program.

#include "pt2c/error.h"
#include "run/execution.h"
#include "run/tensor_files.h"

namespace pt2c {

/// For each of `given_inputs`, the place of its tensor among `names`: by its name, or else by its
/// position if they have none, as from `numpy.savez(path, x, y)`.
std::vector<std::optional<size_t>> match_names(const Program& program,
                                               const std::vector<std::string>& names);

/// Says that `source`, which has `names`, lacks the input.
Error missing_input(const Program& program, const Input& input, std::string_view source,
                    const std::vector<std::string>& names);

/// Whether a tensor of these sizes can have the shape.
bool has_shape(const Ints& sizes, const Shape& shape);

/// `x` in the input's dtype. Throws an Error that names `source` if it has another shape, another
/// kind of dtype, or integers that do not fit.
Array fitted(const Array& x, const Input& input, const Graph& graph, std::string_view source);

}  // namespace pt2c
