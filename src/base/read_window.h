#pragma once

#include <vector>

#include "base/file.h"

namespace pt2c {

/// Serves many small reads that lie close together with a few large ones.
class ReadWindow {
 public:
  /// `source` must outlive this.
  ReadWindow(const ByteSource& source, size_t bytes_at_once)
      : source_(source), bytes_at_once_(bytes_at_once) {}

  /// `range` must lie inside the source. The result lasts until the next call.
  Bytes at(ByteRange range) {
    if (range.offset < start_ || range.end() > start_ + bytes_.size()) move_to(range);
    return Bytes(bytes_).subspan(range.offset - start_, range.size);
  }

 private:
  void move_to(ByteRange range);

  const ByteSource& source_;
  size_t bytes_at_once_;
  uint64_t start_ = 0;
  std::vector<std::byte> bytes_;
};

}  // namespace pt2c
