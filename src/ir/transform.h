#pragma once

// What is still to be done to a constant's elements. It is done chunk by chunk, as they stream.

#include <memory>
#include <variant>
#include <vector>

#include "base/dtype.h"
#include "base/file.h"

namespace pt2c {

/// Multiplies float32 element `i`, in row-major order, by `factors[i / run % factors.size()]`.
struct Scale {
  std::shared_ptr<const std::vector<float>> factors;
  int64_t run = 1;
  bool operator==(const Scale&) const = default;
};

/// Converts as PyTorch does.
struct Cast {
  DType to;
  bool operator==(const Cast&) const = default;
};

/// Turns int8 `n` into uint8 `n + 128`, and back.
struct FlipSign {
  bool operator==(const FlipSign&) const = default;
};

struct Transform {
  /// The dtype of the elements that it is given.
  DType from;
  std::variant<Scale, Cast, FlipSign> action;
  bool operator==(const Transform&) const = default;

  /// The same in every run.
  uint64_t fingerprint() const;
  /// Sets `result` to what becomes of `chunk`, which starts with the element `first`.
  void apply(Bytes chunk, uint64_t first, std::vector<std::byte>& result) const;
};

}  // namespace pt2c
