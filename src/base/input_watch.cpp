#include "base/input_watch.h"

#include <sys/stat.h>

#include "pt2c/error.h"

namespace pt2c {
namespace {

struct Version {
  uint64_t size;
  uint64_t written_at;
};

Version version_of(const InputFile& file) {
  struct stat status {};
  if (fstat(file.descriptor(), &status) != 0) throw_system_error("read", file.path());
  const auto seconds = static_cast<uint64_t>(status.st_mtim.tv_sec);
  return {static_cast<uint64_t>(status.st_size), seconds * 1'000'000'000 + status.st_mtim.tv_nsec};
}

}  // namespace

void InputWatch::add(const InputFile& file) {
  if (file.is_mapped() && !written_at_.contains(&file))
    written_at_[&file] = version_of(file).written_at;
}

void InputWatch::require_unchanged() const {
  for (const auto& [file, written_at] : written_at_) {
    const Version now = version_of(*file);
    if (now.size == file->bytes().size() && now.written_at == written_at) continue;
    const char* what = now.size < file->bytes().size() ? " was cut short" : " changed";
    throw Error(file->path() + what + " while it was read",
                "try again once nothing else writes to it");
  }
}

}  // namespace pt2c
