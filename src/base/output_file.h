#pragma once

#include <cstdint>
#include <string>

#include "base/file.h"

namespace pt2c {

/// A file that appears under its name whole, at `commit`, or not at all.
/// Several threads may write different parts of it.
class OutputFile {
 public:
  OutputFile(std::string path, uint64_t size);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  void write(uint64_t offset, Bytes bytes) const;
  /// Writes `part` of `input`, inside the kernel where that is possible.
  void copy(uint64_t offset, const InputFile& input, Bytes part) const;
  void commit();

 private:
  std::string path_;
  std::string temporary_path_;  ///< Empty while the file has no name, which survives even SIGKILL.
  Descriptor descriptor_;
};

void write_whole_file(const std::string& path, Bytes bytes);

}  // namespace pt2c
