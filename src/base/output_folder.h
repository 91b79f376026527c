#pragma once

#include <list>
#include <vector>

#include "base/output_file.h"

namespace pt2c {

/// A folder of files that appears under its name whole, at `commit`, or not at all.
class OutputFolder {
 public:
  /// Throws an Error if `path` is anything but a folder of plain files among `names`, so that
  /// replacing it loses only what an earlier run wrote.
  OutputFolder(std::string path, std::vector<std::string> names);

  const OutputFile& add(const std::string& name, uint64_t size);
  void commit();

 private:
  void require_replaceable() const;

  std::string path_;
  std::vector<std::string> names_;
  std::list<std::pair<std::string, OutputFile>> files_;
};

}  // namespace pt2c
