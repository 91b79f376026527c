#include "archive/tiles.h"

#include <algorithm>
#include <cstring>

#include "base/read_window.h"

namespace pt2c {
namespace {

/// Stays in the processor's cache.
constexpr size_t kSmallTileBytes = size_t{256} << 10;
/// Each tile of a transposition takes bytes from all over the storage, so there should be few.
constexpr size_t kLargeTileBytes = size_t{32} << 20;
/// Reading through a gap of this size costs about as much as one more system call.
constexpr size_t kLargestGapBytes = 4096;

/// A tile is `count` slices of `axis`, with one index on each axis before it.
struct Cut {
  size_t axis;
  size_t count;
  size_t slice_bytes;
};

Cut cut_for(const std::vector<Axis>& axes, size_t width, size_t tile_bytes) {
  size_t axis = axes.size() - 1;
  size_t slice_bytes = width;
  while (axis > 0 && axes[axis].size <= tile_bytes / slice_bytes) slice_bytes *= axes[axis--].size;
  return {axis, std::min(axes[axis].size, tile_bytes / slice_bytes), slice_bytes};
}

/// Whether the tiles lie one after the other in the storage, or are the same bytes again.
bool follows_storage(const std::vector<Axis>& axes, Cut cut) {
  size_t largest_inner = 0;
  for (size_t i = axes.size(); i-- > 0;) {
    if (axes[i].size == 1 || axes[i].stride == 0) continue;
    if (i <= cut.axis && axes[i].stride < largest_inner) return false;
    largest_inner = std::max(largest_inner, axes[i].stride);
  }
  return true;
}

/// Memory that passes to the thread's next view, since fresh pages cost more than filling them.
class TileBuffer {
 public:
  explicit TileBuffer(size_t size) : memory_(std::exchange(spare_, {})) {
    if (memory_.size >= size) return;
    memory_ = {};
    memory_ = {std::make_unique_for_overwrite<std::byte[]>(size), size};
  }
  TileBuffer(const TileBuffer&) = delete;
  TileBuffer& operator=(const TileBuffer&) = delete;
  ~TileBuffer() { spare_ = std::move(memory_); }

  std::byte* get() const { return memory_.bytes.get(); }

 private:
  struct Memory {
    std::unique_ptr<std::byte[]> bytes;
    size_t size;
  };

  static inline thread_local Memory spare_{};
  Memory memory_;
};

/// Copies the elements of a view side by side, in the order that they have in the storage.
class Packer {
 public:
  /// Gives `axes` the strides of the copy.
  Packer(std::vector<Axis>& axes, size_t width) : run_bytes_(width) {
    std::vector<Axis*> order;
    for (Axis& axis : axes) {
      if (axis.size > 1 && axis.stride > 0) order.push_back(&axis);
    }
    std::stable_sort(order.begin(), order.end(),
                     [](const Axis* a, const Axis* b) { return a->stride < b->stride; });
    size_t packed_bytes = width;
    for (Axis* axis : order) {
      if (steps_.empty() && axis->stride == run_bytes_) {
        run_bytes_ *= axis->size;
      } else {
        steps_.push_back(*axis);
      }
      axis->stride = std::exchange(packed_bytes, packed_bytes * axis->size);
    }
  }

  void pack(const Storage& storage, uint64_t offset, std::byte* to) const {
    const size_t nearby_bytes = std::min(bytes_without_large_gap(), kSmallTileBytes);
    ReadWindow window(storage, nearby_bytes);
    for_each_run(offset, steps_.size(), [&](uint64_t start) {
      if (2 * run_bytes_ > nearby_bytes) {
        storage.read(start, {to, run_bytes_});
      } else {
        std::memcpy(to, window.at({start, run_bytes_}).data(), run_bytes_);
      }
      to += run_bytes_;
    });
  }

 private:
  size_t bytes_without_large_gap() const {
    size_t bytes = run_bytes_;
    for (const Axis& step : steps_) {
      if (step.stride <= bytes + kLargestGapBytes) bytes += (step.size - 1) * step.stride;
    }
    return bytes;
  }

  template <typename Visit>
  void for_each_run(uint64_t start, size_t depth, const Visit& visit) const {
    if (depth == 0) return visit(start);
    const Axis step = steps_[depth - 1];
    for (size_t i = 0; i < step.size; ++i) for_each_run(start + i * step.stride, depth - 1, visit);
  }

  size_t run_bytes_;         ///< Bytes that are adjacent in the storage too.
  std::vector<Axis> steps_;  ///< From run to run, the smallest first.
};

}  // namespace

void read_tiles(const Storage& storage, uint64_t offset, const std::vector<Axis>& axes,
                size_t width, const std::function<void(const Tile&)>& consume) {
  if (!storage.is_from_archive()) return consume({&storage.computed()[offset], axes});
  Cut cut = cut_for(axes, width, kSmallTileBytes);
  if (!follows_storage(axes, cut)) cut = cut_for(axes, width, kLargeTileBytes);
  const TileBuffer buffer(cut.count * cut.slice_bytes);

  const std::function<void(uint64_t, size_t)> visit = [&](uint64_t start, size_t depth) {
    const auto [size, stride] = axes[depth];
    if (depth < cut.axis) {
      for (size_t i = 0; i < size; ++i) visit(start + i * stride, depth + 1);
      return;
    }
    for (size_t i = 0; i < size; i += cut.count) {
      Tile tile{buffer.get(), axes};
      for (size_t outer = 0; outer < depth; ++outer) tile.axes[outer].size = 1;
      tile.axes[depth].size = std::min(cut.count, size - i);
      Packer(tile.axes, width).pack(storage, start + i * stride, buffer.get());
      consume(tile);
    }
  };
  visit(offset, 0);
}

}  // namespace pt2c
