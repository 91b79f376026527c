#pragma once

// Iteration that is unrolled where it is short, since not every target has loops.

#include <functional>

#include "ir/rules.h"

namespace pt2c {

/// `body(step, carried)` for each step from 0 to `count - 1`.
Tensors iterate(Dim count, Tensors carried,
                const std::function<Tensors(Dim, const Tensors&)>& body);

/// `body(span, carried)` for each span 1, 2, 4, ... below `limit`, and perhaps for further ones.
Tensors iterate_doubling(Dim limit, Tensors carried,
                         const std::function<Tensors(Tensor, const Tensors&)>& body);

/// The inclusive scan of tensors of one shape under an associative `combine(earlier, later)`.
Tensors prefix_scan(const Tensors& parts, int64_t axis,
                    const std::function<Tensors(const Tensors&, const Tensors&)>& combine);

}  // namespace pt2c
