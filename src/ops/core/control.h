#pragma once

// Control flow for rules. A body runs once now, to build its block, and may use outer tensors.
// Whatever a loop carries keeps its dtype and shape.

#include <functional>

#include "ir/rules.h"

namespace pt2c {

/// `pt2c::if(condition, then, otherwise)`: the blocks have no inputs.
inline constexpr std::string_view kIf = "pt2c::if";
/// `pt2c::loop(count?, condition, [carried], body)`. The body takes `(step, condition, carried...)`
/// and gives `(condition, carried..., rows...)`. The results are the carried values, and then each
/// row stacked over the steps.
inline constexpr std::string_view kLoop = "pt2c::loop";

Tensors branch(Tensor condition, const std::function<Tensors()>& then,
               const std::function<Tensors()>& otherwise);

Tensors loop_while(const Tensors& carried, const std::function<Tensor(const Tensors&)>& condition,
                   const std::function<Tensors(const Tensors&)>& body);

/// `body(step, carried)` gives the new carried values, and then any rows to stack.
Tensors loop_over(Dim count, const Tensors& carried,
                  const std::function<Tensors(Dim, const Tensors&)>& body);

}  // namespace pt2c
