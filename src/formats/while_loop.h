#pragma once

#include "ir/tensor.h"

namespace pt2c {

/// For a format whose only loop has one block that tests and one that steps.
struct WhileLoop {
  /// The rule for `pt2c::loop`.
  Tensors operator()(MaybeTensor count, Tensor condition, const Tensors& carried,
                     const Arg& body) const;

  /// Appends the format's operator `name`.
  Tensors (*with_blocks)(std::string_view name, const Tensors& inputs, const Args& blocks,
                         const Types& results);
  std::string_view loop;
  /// Stands for the nodes of its block.
  std::string_view splice;
  /// `rows`, with `row` at the index `step`.
  Tensor (*with_row)(Tensor rows, Tensor row, Tensor step);
};

}  // namespace pt2c
