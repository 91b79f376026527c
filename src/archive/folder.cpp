#include "archive/folder.h"

#include <fmt/core.h>

#include <filesystem>

#include "base/platform/platform.h"
#include "pt2c/error.h"

namespace pt2c {
namespace {

namespace fs = std::filesystem;
using platform::path_of;
using platform::text_of;

/// The folders in `ROOT/data/weights/weight_0`.
constexpr int kDeepestEntry = 3;

/// A link in a stranger's folder could otherwise copy any of the user's files into the output.
void require_inside(const fs::path& folder, const fs::path& file) {
  std::error_code unreadable;
  const fs::path relative = fs::relative(file, folder, unreadable);
  if (!relative.empty() && *relative.begin() != "..") return;
  throw Error(fmt::format("{} is a link that leads out of the archive's folder", text_of(file)),
              "if you trust it, copy the folder with `cp -rL`");
}

StoragePtr open_entry(const fs::path& folder, const fs::path& path, const std::string& name) {
  require_inside(folder, path);
  const auto file = std::make_shared<InputFile>(text_of(path));
  return std::make_shared<Storage>(file, ByteRange{0, file->size()}, name, std::nullopt);
}

}  // namespace

Entries folder_entries(const std::string& path) try {
  // Opened first, since the walk would take a folder that may not be read for an empty one.
  const fs::path folder = path_of(path);
  const fs::directory_iterator readable(folder);
  Entries entries;
  uint64_t count = 0;
  fs::recursive_directory_iterator at(folder, fs::directory_options::skip_permission_denied);
  for (const fs::directory_entry& file : at) {
    kEntryLimit.enforce(++count);
    if (at.depth() == kDeepestEntry) at.disable_recursion_pending();
    if (std::error_code broken; !file.is_regular_file(broken)) continue;
    const std::u8string inner = file.path().lexically_relative(folder).generic_u8string();
    const std::string name(inner.begin(), inner.end());
    entries.add(name, file.file_size(),
                [folder, own = file.path(), name] { return open_entry(folder, own, name); });
  }
  // Each weight keeps its file open, and a large model has more than the usual limit of 1,024.
  platform::allow_open_files(count);
  return entries;
} catch (const fs::filesystem_error& error) {
  throw Error(fmt::format("cannot read {}: {}", path, error.code().message()));
}

}  // namespace pt2c
