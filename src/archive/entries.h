#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "archive/storage.h"
#include "base/limits.h"

namespace pt2c {

/// The files of an archive, whether it is zipped or unpacked. Each is opened when first read.
class Entries {
 public:
  /// `name` has `/` between its parts. Throws an Error if it is taken.
  void add(const std::string& name, uint64_t size, std::function<StoragePtr()> open);

  /// Sorted.
  std::vector<std::string_view> names() const;
  bool contains(std::string_view name) const { return entries_.contains(name); }
  /// The same Storage each time. Throws an Error if there is no such entry.
  StoragePtr read(std::string_view name);
  /// Refuses an entry that is past `bytes` before it is inflated.
  StoragePtr read(std::string_view name, const Limit& bytes);

 private:
  struct Entry {
    uint64_t size;
    std::function<StoragePtr()> open;
    StoragePtr storage;
  };

  Entry& find(std::string_view name);

  std::map<std::string, Entry, std::less<>> entries_;
};

}  // namespace pt2c
