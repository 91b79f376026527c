#include "base/output_folder.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "base/text.h"
#include "pt2c/error.h"

namespace pt2c {

namespace fs = std::filesystem;

OutputFolder::OutputFolder(std::string path, std::vector<std::string> names)
    : path_(std::move(path)), names_(std::move(names)) {
  require_replaceable();
}

void OutputFolder::require_replaceable() const {
  std::error_code failure;
  const fs::path folder = platform::path_of(path_);
  const fs::file_status existing = fs::symlink_status(folder, failure);
  if (!exists(existing)) return;
  if (!is_directory(existing))
    throw Error(fmt::format("cannot write {}: it exists and is not a plain folder", path_));
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, failure)) {
    const std::string name = platform::text_of(entry.path().filename());
    // The Finder leaves this in a folder that it has shown.
    const bool is_known = std::ranges::count(names_, name) > 0 || name == ".DS_Store";
    if (is_known && !entry.is_directory(failure)) continue;
    throw Error(
        fmt::format("cannot replace {}: {} in it is no part of a model", path_, printable(name)),
        "move that away, or choose another output");
  }
  if (failure) throw Error(fmt::format("cannot read {}: {}", path_, failure.message()));
}

const OutputFile& OutputFolder::add(const std::string& name, uint64_t size) {
  // Until `commit` it has no name, or a hidden one beside the folder.
  return files_
      .emplace_back(std::piecewise_construct, std::tuple(name),
                    std::tuple(folder_of(path_), path_ + "/" + name, size))
      .second;
}

void OutputFolder::commit() {
  const CommitGuard guard(path_);
  require_replaceable();
  const std::string fresh = platform::fresh_path(folder_of(path_));
  const fs::path newer = platform::path_of(fresh);
  const fs::path older = platform::path_of(platform::fresh_path(folder_of(path_)));
  const fs::path folder = platform::path_of(path_);
  std::error_code ignored;
  try {
    fs::create_directory(newer);
    for (auto& [name, file] : files_) file.commit_as(fmt::format("{}/{}", fresh, name));
    if (exists(folder)) fs::rename(folder, older);
    fs::rename(newer, folder);
  } catch (const std::exception& error) {
    fs::rename(older, folder, ignored);
    fs::remove_all(newer, ignored);
    const auto* refusal = dynamic_cast<const fs::filesystem_error*>(&error);
    if (refusal == nullptr) throw;
    throw Error(fmt::format("cannot write {}: {}", path_, refusal->code().message()));
  }
  fs::remove_all(older, ignored);
}

}  // namespace pt2c
