// Turns a strided, transformed view into row-major bytes, in chunks that stay in the cache.

#include <algorithm>
#include <cstring>
#include <memory>
#include <utility>

#include "archive/tiles.h"
#include "ir/constant.h"

namespace pt2c {
namespace {

constexpr size_t kChunkBytes = size_t{512} << 10;

/// The axes with those of size 1 dropped and adjacent ones merged; at least two.
std::vector<Axis> merged_axes(const Constant& constant) {
  const auto width = static_cast<size_t>(info(constant.stored_dtype()).bytes);
  std::vector<Axis> axes;
  for (size_t i = 0; i < constant.sizes.size(); ++i) {
    const Axis axis{static_cast<size_t>(constant.sizes[i]),
                    static_cast<size_t>(constant.strides[i]) * width};
    if (axis.size == 1) continue;
    if (!axes.empty() && axes.back().stride == axis.size * axis.stride) {
      axes.back() = {axes.back().size * axis.size, axis.stride};
    } else {
      axes.push_back(axis);
    }
  }
  while (axes.size() < 2) axes.insert(axes.begin(), {1, width});
  return axes;
}

/// Transposes 4 by 4 elements of 4 bytes in vector registers.
void transpose_tile(const std::byte* from, size_t from_pitch, std::byte* to, size_t to_pitch) {
  using Four = uint32_t __attribute__((vector_size(16)));
  Four in[4];
  for (size_t i = 0; i < 4; ++i) std::memcpy(&in[i], from + i * from_pitch, sizeof(Four));
  const Four low01 = __builtin_shufflevector(in[0], in[1], 0, 4, 1, 5);
  const Four low23 = __builtin_shufflevector(in[2], in[3], 0, 4, 1, 5);
  const Four high01 = __builtin_shufflevector(in[0], in[1], 2, 6, 3, 7);
  const Four high23 = __builtin_shufflevector(in[2], in[3], 2, 6, 3, 7);
  const Four out[4] = {__builtin_shufflevector(low01, low23, 0, 1, 4, 5),
                       __builtin_shufflevector(low01, low23, 2, 3, 6, 7),
                       __builtin_shufflevector(high01, high23, 0, 1, 4, 5),
                       __builtin_shufflevector(high01, high23, 2, 3, 6, 7)};
  for (size_t i = 0; i < 4; ++i) std::memcpy(to + i * to_pitch, &out[i], sizeof(Four));
}

template <size_t kWidth>
void gather_strided(const std::byte* from, Axis rows, Axis columns, std::byte* to) {
  // A strip of columns reads few enough cache lines that they stay cached from row to row.
  constexpr size_t kStrip = 16;
  const size_t pitch = columns.size * kWidth;
  for (size_t first = 0; first < columns.size; first += kStrip) {
    const size_t last = std::min(first + kStrip, columns.size);
    size_t row = 0;
    if (kWidth == 4 && rows.stride == kWidth && last - first == kStrip) {
      for (; row + 4 <= rows.size; row += 4) {
        for (size_t column = first; column < last; column += 4) {
          transpose_tile(from + row * kWidth + column * columns.stride, columns.stride,
                         to + row * pitch + column * kWidth, pitch);
        }
      }
    }
    for (; row < rows.size; ++row) {
      for (size_t column = first; column < last; ++column) {
        std::memcpy(to + row * pitch + column * kWidth,
                    from + row * rows.stride + column * columns.stride, kWidth);
      }
    }
  }
}

/// Copies a strided matrix into a dense one.
void gather(const std::byte* from, Axis rows, Axis columns, size_t width, std::byte* to) {
  if (columns.stride == width) {
    const size_t pitch = columns.size * width;
    for (size_t i = 0; i < rows.size; ++i)
      std::memcpy(to + i * pitch, from + i * rows.stride, pitch);
    return;
  }
  switch (width) {
    case 1: return gather_strided<1>(from, rows, columns, to);
    case 2: return gather_strided<2>(from, rows, columns, to);
    case 4: return gather_strided<4>(from, rows, columns, to);
    case 8: return gather_strided<8>(from, rows, columns, to);
    default: return gather_strided<16>(from, rows, columns, to);
  }
}

class Streamer {
 public:
  Streamer(const Constant& constant, const std::function<void(Bytes)>& consume)
      : constant_(constant),
        consume_(consume),
        width_(static_cast<size_t>(info(constant.stored_dtype()).bytes)),
        axes_(merged_axes(constant)) {
    // With fewer rows, a transposition would use only part of each cache line that it loads.
    constexpr size_t kFewestRows = 64;
    constexpr size_t kLargestChunkBytes = size_t{8} << 20;
    const size_t wanted = std::min(kFewestRows * axes_.back().size * width_, kLargestChunkBytes);
    const size_t bytes =
        axes_.back().stride == width_ ? kChunkBytes : std::max(wanted, kChunkBytes);
    capacity_ = std::min(bytes, static_cast<size_t>(constant.numel()) * width_);
    buffer_ = std::make_unique_for_overwrite<std::byte[]>(capacity_);
  }

  void run() {
    read_tiles(*constant_.storage, constant_.extent().offset, axes_, width_,
               [&](const Tile& tile) { visit(tile.first, tile.axes); });
    flush();
  }

 private:
  void visit(const std::byte* from, std::span<const Axis> axes) {
    if (axes.size() == 2) return matrix(from, axes[0], axes[1]);
    for (size_t i = 0; i < axes[0].size; ++i) visit(from + i * axes[0].stride, axes.subspan(1));
  }

  void matrix(const std::byte* from, Axis rows, Axis columns) {
    const size_t columns_at_once = std::min(columns.size, capacity_ / width_);
    size_t rows_at_once = capacity_ / width_ / columns_at_once;
    if (rows_at_once > 16) rows_at_once -= rows_at_once % 16;
    for (size_t row = 0; row < rows.size; row += rows_at_once) {
      for (size_t column = 0; column < columns.size; column += columns_at_once) {
        const Axis some_rows{std::min(rows_at_once, rows.size - row), rows.stride};
        const Axis some_columns{std::min(columns_at_once, columns.size - column), columns.stride};
        const size_t bytes = some_rows.size * some_columns.size * width_;
        if (used_ + bytes > capacity_) flush();
        gather(from + row * rows.stride + column * columns.stride, some_rows, some_columns, width_,
               &buffer_[used_]);
        used_ += bytes;
      }
    }
  }

  void flush() { consume_({buffer_.get(), std::exchange(used_, 0)}); }

  const Constant& constant_;
  const std::function<void(Bytes)>& consume_;
  size_t width_;
  std::vector<Axis> axes_;
  size_t capacity_;
  std::unique_ptr<std::byte[]> buffer_;
  size_t used_ = 0;
};

}  // namespace

void Constant::stream(const std::function<void(Bytes)>& consume) const {
  stream_unchecked(consume);
  if (numel() > 0) storage->check();
}

void Constant::stream_unchecked(const std::function<void(Bytes)>& consume) const {
  if (numel() == 0) return;
  std::vector<std::vector<std::byte>> results(transforms.size());
  uint64_t done = 0;
  const std::function<void(Bytes)> transform = [&](Bytes chunk) {
    const uint64_t first = std::exchange(done, done + chunk.size() / info(stored_dtype()).bytes);
    for (size_t i = 0; i < transforms.size(); ++i) {
      transforms[i].apply(chunk, first, results[i]);
      chunk = results[i];
    }
    consume(chunk);
  };
  if (is_contiguous()) {
    storage->stream(extent(), transform);
  } else {
    Streamer(*this, transform).run();
  }
}

}  // namespace pt2c
