#include "base/output_file.h"

#include <fmt/core.h>

#include "pt2c/error.h"

namespace pt2c {
namespace {

std::string replaceable(std::string path) {
  std::error_code missing;
  const std::filesystem::file_status existing = status(platform::path_of(path), missing);
  if (exists(existing) && !is_regular_file(existing))
    throw Error(fmt::format("cannot write {}: it exists and is not a plain file", path));
  return path;
}

}  // namespace

OutputFile::OutputFile(std::string folder, std::string path, uint64_t size)
    : path_(replaceable(std::move(path))), draft_(std::move(folder), path_, size) {}

void write_whole_file(const std::string& path, Bytes bytes) {
  OutputFile file(path, bytes.size());
  file.write(0, bytes);
  const CommitGuard guard(path);
  file.commit();
}

}  // namespace pt2c
