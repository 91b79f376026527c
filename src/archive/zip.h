#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "archive/storage.h"

namespace pt2c {

/// The entries of a ZIP or ZIP64 file. Stored entries are read in place.
class Zip {
 public:
  /// Reads the directory of the ZIP in `bytes`, a part of `file`.
  Zip(std::shared_ptr<const InputFile> file, Bytes bytes);

  /// Sorted.
  std::vector<std::string_view> names() const;
  bool contains(std::string_view name) const { return entries_.contains(name); }
  /// The same Storage each time. Throws an Error if there is no such entry.
  StoragePtr read(std::string_view name);

 private:
  struct Entry {
    Bytes stored;
    uint64_t size = 0;
    uint32_t crc = 0;
    bool deflated = false;
    StoragePtr storage;
  };

  std::shared_ptr<const InputFile> file_;
  std::map<std::string, Entry, std::less<>> entries_;
};

bool starts_like_zip(Bytes bytes);

}  // namespace pt2c
