// No system call renames two files at once. So both names become, for a moment, symbolic links that
// pass through one more link, and replacing that one switches both:
//
//   a.pte -> .pt2c-X/current/a.pte      .pt2c-X/current -> old, and then -> new
//   a.ptd -> .pt2c-X/current/a.ptd

#include "base/file_pair.h"

#include <fmt/core.h>

#include <filesystem>
#include <vector>

#include "pt2c/error.h"

namespace pt2c {
namespace {

namespace fs = std::filesystem;
using platform::path_of;

/// As on a memory card, or for a file of another user's.
bool forbids_links(const std::error_code& failure) {
  return failure == std::errc::operation_not_permitted || failure == std::errc::not_supported ||
         failure == std::errc::function_not_supported || failure == std::errc::cross_device_link;
}

class Switch {
 public:
  explicit Switch(const std::string& beside) {
    do {
      folder_ = path_of(platform::fresh_path(folder_of(beside)));
    } while (!fs::create_directory(folder_));
  }
  Switch(const Switch&) = delete;
  Switch& operator=(const Switch&) = delete;
  ~Switch() {
    std::error_code failure;
    for (const fs::path& path : linked_) {
      fs::rename(place(current_, path), path, failure);
      if (failure) return;  // That name still leads into the folder.
    }
    fs::remove_all(folder_, failure);
  }

  void replace(OutputFile& model, OutputFile& data) {
    const fs::path model_path = path_of(model.path());
    const fs::path data_path = path_of(data.path());
    for (const char* side : {"new", "old"}) fs::create_directory(folder_ / side);
    data.commit_as(platform::text_of(place("new", data_path)));
    const bool had_data = fs::exists(data_path);
    if (platform::kIsWindows || !had_data || !fs::exists(model_path) ||
        !hold_old({data_path, model_path}))
      return replace_in_turn(model, data_path, had_data);
    model.commit_as(platform::text_of(place("new", model_path)));
    for (const fs::path& path : {data_path, model_path}) {
      link(path, folder_.filename() / "current" / path.filename());
      linked_.push_back(path);
    }
    link(folder_ / "current", "new");
    current_ = "new";
  }

 private:
  /// The old data comes back if the model cannot be replaced, as on Windows while it is open.
  void replace_in_turn(OutputFile& model, const fs::path& data, bool had_data) {
    model.prepare_commit();
    if (had_data) fs::rename(data, folder_ / "aside");
    try {
      fs::rename(place("new", data), data);
      model.commit();
    } catch (...) {
      had_data ? fs::rename(folder_ / "aside", data, ignored_) : void(fs::remove(data, ignored_));
      throw;
    }
  }

  fs::path place(const char* side, const fs::path& path) const {
    return folder_ / side / path.filename();
  }

  bool hold_old(const std::vector<fs::path>& paths) const try {
    for (const fs::path& path : paths)
      fs::create_hard_link(fs::canonical(path), place("old", path));
    fs::create_directory_symlink("old", folder_ / "current");
    return true;
  } catch (const fs::filesystem_error& error) {
    if (forbids_links(error.code())) return false;
    throw;
  }

  /// Replaces `path` in one step.
  void link(const fs::path& path, const fs::path& target) const {
    fs::create_symlink(target, folder_ / "link");
    fs::rename(folder_ / "link", path);
  }

  fs::path folder_;
  const char* current_ = "old";
  /// The names that are links for now. Each gets the file that it leads to at the end.
  std::vector<fs::path> linked_;
  std::error_code ignored_;
};

}  // namespace

void commit_pair(OutputFile& model, OutputFile& data) try {
  Switch(model.path()).replace(model, data);
} catch (const fs::filesystem_error& error) {
  throw Error(fmt::format("cannot write {}: {}", model.path(), error.code().message()));
}

}  // namespace pt2c
