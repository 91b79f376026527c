#pragma once

// Work and traffic. A dynamic size counts as 0, and one that overflows is an Error.

#include <cstdint>
#include <vector>

#include "partition/merge.h"
#include "quant/index.h"

namespace pt2c {

/// The product of `sizes`, each at its largest. One with no bound counts as its smallest, or as 1.
int64_t largest_product(const Shape& sizes);

}  // namespace pt2c

namespace pt2c::npu {

/// Those of convolutions, matrix products and attention. Other operators have none.
int64_t multiply_accumulates(const quant::Index& index, NodeId id);

struct Traffic {
  int64_t input_bytes = 0;
  int64_t output_bytes = 0;
};

/// What crosses the boundary of each partition, weights aside.
std::vector<Traffic> traffic_of(const quant::Index& index, const Assignment& assignment,
                                size_t partition_count);

}  // namespace pt2c::npu
