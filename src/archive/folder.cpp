#include "archive/folder.h"

#include <fmt/core.h>
#include <sys/resource.h>

#include <algorithm>
#include <filesystem>

#include "pt2c/error.h"

namespace pt2c {
namespace {

namespace fs = std::filesystem;

/// The folders in `ROOT/data/weights/weight_0`.
constexpr int kDeepestEntry = 3;

/// Each weight keeps its file open, and a large model has more than the usual soft limit of 1,024.
void allow_open_files(rlim_t count) {
  constexpr rlim_t kForOtherUses = 512;
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0 || limit.rlim_cur >= count + kForOtherUses) return;
  limit.rlim_cur = std::min(limit.rlim_cur + count, limit.rlim_max);
  setrlimit(RLIMIT_NOFILE, &limit);
}

/// A link in a stranger's folder could otherwise copy any of the user's files into the output.
void require_inside(const fs::path& folder, const fs::path& file) {
  std::error_code unreadable;
  const fs::path relative = fs::relative(file, folder, unreadable);
  if (!relative.empty() && *relative.begin() != "..") return;
  throw Error(fmt::format("{} is a link that leads out of the archive's folder", file.string()),
              "if you trust it, copy the folder with `cp -rL`");
}

StoragePtr open_entry(const fs::path& folder, const std::string& name) {
  const fs::path path = folder / name;
  require_inside(folder, path);
  const auto file = std::make_shared<InputFile>(path.string());
  return std::make_shared<Storage>(file, ByteRange{0, file->size()}, name, std::nullopt);
}

}  // namespace

Entries folder_entries(const std::string& path) try {
  // Opened first, since the walk would take a folder that may not be read for an empty one.
  const fs::directory_iterator readable(path);
  Entries entries;
  uint64_t count = 0;
  fs::recursive_directory_iterator at(path, fs::directory_options::skip_permission_denied);
  for (const fs::directory_entry& file : at) {
    kEntryLimit.enforce(++count);
    if (at.depth() == kDeepestEntry) at.disable_recursion_pending();
    if (std::error_code broken; !file.is_regular_file(broken)) continue;
    const std::string name = file.path().lexically_relative(path).generic_string();
    entries.add(name, file.file_size(), [path, name] { return open_entry(path, name); });
  }
  allow_open_files(count);
  return entries;
} catch (const fs::filesystem_error& error) {
  throw Error(fmt::format("cannot read {}: {}", path, error.code().message()));
}

}  // namespace pt2c
