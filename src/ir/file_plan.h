#pragma once

#include <string>
#include <vector>

#include "base/output_file.h"
#include "ir/constant.h"

namespace pt2c {

/// The contents of an output file, laid out before any weight is read.
class FilePlan {
 public:
  uint64_t size() const { return size_; }
  void append(std::string_view bytes);
  /// Returns the offset at which the constant's bytes will start.
  uint64_t append(const Constant& constant);
  void append(FilePlan other);
  /// Pads with zeros.
  void align(uint64_t alignment);

  /// Streams the weights from the archive, checking their checksums. The file appears whole or not
  /// at all.
  void write(const std::string& path) const;
  /// As `write`, into a file of `size()` bytes that the caller commits.
  void fill(const OutputFile& file) const;
  /// Meanwhile another thread hands `follow` the file's bytes, from the first to the last.
  void fill(const OutputFile& file, const std::function<void(Bytes)>& follow) const;

 private:
  struct Literal {
    uint64_t offset;
    std::string bytes;
  };
  struct Weight {
    uint64_t offset;
    Constant constant;
  };

  size_t writing_threads() const;

  std::vector<Literal> literals_;
  std::vector<Weight> weights_;
  uint64_t size_ = 0;
};

}  // namespace pt2c
