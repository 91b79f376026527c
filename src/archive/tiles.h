#pragma once

#include <vector>

#include "archive/storage.h"

namespace pt2c {

struct Axis {
  size_t size;
  size_t stride;  ///< In bytes.
};

/// A part of a strided view, in memory. It has the view's axes, with sizes and strides of its own.
struct Tile {
  const std::byte* first;
  std::vector<Axis> axes;
};

/// Reads the view of `storage` that starts at byte `offset`, in tiles of at most 32 MiB that follow
/// each other in row-major order. The view has at least one axis and one element, of `width` bytes.
/// The caller sees to `storage.check()`.
void read_tiles(const Storage& storage, uint64_t offset, const std::vector<Axis>& axes,
                size_t width, const std::function<void(const Tile&)>& consume);

}  // namespace pt2c
