#pragma once

#include <cstdint>
#include <string>

#include "base/file.h"
#include "base/platform/platform.h"

namespace pt2c {

/// A file that appears under its name whole, at `commit`, or not at all.
/// Several threads may write different parts of it.
class OutputFile {
 public:
  OutputFile(const std::string& path, uint64_t size) : OutputFile(folder_of(path), path, size) {}
  /// For a `path` whose own folder does not exist yet. `folder` is on the same file system.
  OutputFile(std::string folder, std::string path, uint64_t size);

  const std::string& path() const { return path_; }
  void write(uint64_t offset, Bytes bytes) const { draft_.file().write(offset, bytes); }
  bool read(uint64_t offset, std::span<std::byte> into) const {
    return draft_.file().read(offset, into);
  }
  /// Does the part of `commit` that needs room on the disk. For files that are committed together.
  void prepare_commit() { draft_.finish(); }
  void commit() { commit_as(path_); }
  /// `path` is on the same file system.
  void commit_as(const std::string& path) { draft_.replace(path); }

 private:
  std::string path_;
  platform::Draft draft_;
};

/// While it lives, SIGINT and its like wait, and so do other runs that commit to the folder of
/// `path`. Files that belong together are committed, and old ones removed, under one of these.
class CommitGuard : platform::FolderLock {
 public:
  explicit CommitGuard(const std::string& path) : FolderLock(folder_of(path)) {}
};

void write_whole_file(const std::string& path, Bytes bytes);

}  // namespace pt2c
