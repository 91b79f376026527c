#pragma once

#include <csignal>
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

  const std::string& path() const { return path_; }
  void write(uint64_t offset, Bytes bytes) const;
  /// Does the part of `commit` that needs room on the disk. For files that are committed together.
  void prepare_commit();
  void commit() { commit_as(path_); }
  /// `path` is on the same file system.
  void commit_as(const std::string& path);

 private:
  std::string path_;
  std::string temporary_path_;  ///< Empty while the file has no name, which survives even SIGKILL.
  Descriptor descriptor_;
};

/// While it lives, SIGINT and its like wait, and so do other runs that commit to the folder of
/// `path`. Files that belong together are committed, and old ones removed, under one of these.
class CommitGuard {
 public:
  explicit CommitGuard(const std::string& path);
  CommitGuard(const CommitGuard&) = delete;
  CommitGuard& operator=(const CommitGuard&) = delete;
  ~CommitGuard();

 private:
  Descriptor folder_;
  sigset_t earlier_mask_{};
};

void write_whole_file(const std::string& path, Bytes bytes);

}  // namespace pt2c
