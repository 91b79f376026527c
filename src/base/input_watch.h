#pragma once

#include <cstdint>
#include <unordered_map>

#include "base/file.h"

namespace pt2c {

/// Notices that an input is written to while it is copied. A checksum alone would not, since the
/// bytes that it passed may be gone when they are copied.
class InputWatch {
 public:
  /// `file` must outlive this.
  void add(const InputFile& file);
  /// Throws an Error if a file has another size than when it was opened, or changed since `add`.
  void require_unchanged() const;

 private:
  /// When each was last written, in nanoseconds.
  std::unordered_map<const InputFile*, uint64_t> written_at_;
};

}  // namespace pt2c
