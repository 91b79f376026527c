#pragma once

#include "base/file.h"
#include "base/platform/platform.h"

namespace pt2c {

/// Room on the disk, in the folder for temporary files. It has no name, so it goes with the
/// process.
class ScratchFile {
 public:
  ScratchFile();

  void append(Bytes bytes);
  void read(uint64_t offset, std::span<std::byte> into) const;

 private:
  std::string description_;
  platform::File file_;
  uint64_t size_ = 0;
};

}  // namespace pt2c
