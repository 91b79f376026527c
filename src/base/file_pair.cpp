// No system call renames two files at once. So both names become, for a moment, symbolic links that
// pass through one more link, and replacing that one switches both:
//
//   a.pte -> .pt2c-X/current/a.pte      .pt2c-X/current -> old, and then -> new
//   a.ptd -> .pt2c-X/current/a.ptd

#include "base/file_pair.h"

#include <fmt/core.h>

#include <cstdlib>
#include <filesystem>
#include <vector>

#include "pt2c/error.h"

namespace pt2c {
namespace {

namespace fs = std::filesystem;

/// As on a memory card, or for a file of another user's.
bool forbids_links(const std::error_code& failure) {
  return failure == std::errc::operation_not_permitted || failure == std::errc::not_supported ||
         failure == std::errc::function_not_supported || failure == std::errc::cross_device_link;
}

class Switch {
 public:
  explicit Switch(const std::string& beside) {
    std::string name = fs::path(beside).replace_filename(".pt2c-XXXXXX");
    if (mkdtemp(name.data()) == nullptr) throw_system_error("write", beside);
    folder_ = name;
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
    fs::permissions(folder_, fs::perms::group_exec | fs::perms::others_exec, fs::perm_options::add,
                    ignored_);
    fs::create_directory(folder_ / "new");
    for (OutputFile* file : {&data, &model}) file->commit_as(place("new", file->path()));
    const bool had_data = fs::exists(data.path());
    if (had_data && fs::exists(model.path()) && hold_old({data.path(), model.path()})) {
      for (const fs::path path : {data.path(), model.path()}) {
        link(path, folder_.filename() / "current" / path.filename());
        linked_.push_back(path);
      }
      link(folder_ / "current", "new");
      current_ = "new";
      return;
    }
    fs::rename(place("new", data.path()), data.path());
    try {
      fs::rename(place("new", model.path()), model.path());
    } catch (const fs::filesystem_error&) {
      if (!had_data) fs::remove(data.path(), ignored_);
      throw;
    }
  }

 private:
  fs::path place(const char* side, const fs::path& path) const {
    return folder_ / side / path.filename();
  }

  bool hold_old(const std::vector<fs::path>& paths) const try {
    fs::create_directory(folder_ / "old");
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
  const CommitGuard guard(model.path());
  Switch(model.path()).replace(model, data);
} catch (const fs::filesystem_error& error) {
  throw Error(fmt::format("cannot write {}: {}", model.path(), error.code().message()));
}

}  // namespace pt2c
