#pragma once

#include <cstdint>
#include <vector>

#include "formats/executorch/pte/method.h"

namespace pt2c::pte {

inline constexpr uint64_t kTensorAlignment = 16;

/// A buffer is alive from `first` to `last`, both included.
struct Lifetime {
  uint64_t bytes = 0;
  size_t first = 0;
  size_t last = 0;
};

struct MemoryPlan {
  /// For each buffer.
  std::vector<uint64_t> offsets;
  uint64_t arena_bytes = 0;
  /// The most bytes alive at one instruction, which no arena can go below.
  uint64_t lower_bound = 0;
};

/// Time 0 is before the first instruction. What a loop uses from outside lives until its end.
std::vector<Lifetime> lifetimes_of(const Method& method);

/// Gives buffers that are alive together disjoint, aligned places.
MemoryPlan plan_memory(const std::vector<Lifetime>& buffers);

/// Throws std::logic_error if, under `plan`, an instruction could find a buffer overwritten. It
/// steps through the method, and so does not rely on `lifetimes_of`.
void check_no_overlap(const Method& method, const MemoryPlan& plan);

}  // namespace pt2c::pte
