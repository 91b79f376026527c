#pragma once

// All that pt2c asks of the operating system. Nothing outside this folder includes a system header.
// Paths are UTF-8 text, and a failure is an Error that names the file and the cause.

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace pt2c::platform {

#ifdef _WIN32
inline constexpr bool kIsWindows = true;
#else
inline constexpr bool kIsWindows = false;
#endif

/// For `std::filesystem`, which on Windows would take text for the local code page, and stop at 260
/// characters.
std::filesystem::path path_of(std::string_view text);

inline std::string text_of(const std::filesystem::path& path) {
  const std::u8string text = path.u8string();
  return {text.begin(), text.end()};
}

struct FileStatus {
  bool is_plain = false;
  uint64_t size = 0;
  /// On any clock.
  uint64_t written_at = 0;
  /// Equal for two names of one file.
  std::pair<uint64_t, uint64_t> identity;
};

/// An open file. Several threads may read and write it by position.
class File {
 public:
  File() = default;
  File(intptr_t handle, std::string name) : handle_(handle), name_(std::move(name)) {}
  File(File&& other) noexcept { *this = std::move(other); }
  File& operator=(File&& other) noexcept {
    std::swap(handle_, other.handle_);
    std::swap(name_, other.name_);
    return *this;
  }
  ~File();

  static File to_read(const std::string& path);
  /// A file in `folder` that goes with the process. Errors call it `name`.
  static File scratch(const std::string& folder, const std::string& name);

  explicit operator bool() const { return handle_ != -1; }
  intptr_t handle() const { return handle_; }
  FileStatus status() const;
  /// Without an offset it reads on, as a pipe must. Gives 0 at the end.
  size_t read_some(std::optional<uint64_t> offset, std::span<std::byte> into) const;
  size_t write_some(uint64_t offset, std::span<const std::byte> bytes) const;

  /// Returns false if the file ends first.
  bool read(uint64_t offset, std::span<std::byte> into) const {
    for (size_t count = 0; !into.empty(); offset += count, into = into.subspan(count)) {
      count = read_some(offset, into);
      if (count == 0) return false;
    }
    return true;
  }

  void write(uint64_t offset, std::span<const std::byte> bytes) const {
    for (size_t count = 0; !bytes.empty(); offset += count, bytes = bytes.subspan(count))
      count = write_some(offset, bytes);
  }

 private:
  intptr_t handle_ = -1;
  std::string name_;
};

FileStatus status_of(const std::string& path);

/// A new file of `size` bytes, which vanishes unless it replaces another. Where the system allows
/// it, that holds even if the process is killed.
class Draft {
 public:
  /// It lies on the file system of `folder`. Errors call it `name`.
  Draft(std::string folder, std::string name, uint64_t size);
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;
  ~Draft();

  const File& file() const { return file_; }
  /// Ends the writing, and does the part of `replace` that needs room on the disk.
  void finish();
  void replace(const std::string& path);

 private:
  std::string folder_;
  std::string name_;
  /// Empty while the file has none, and once it has replaced another.
  std::string own_path_;
  File file_;
};

/// A name in `folder`, which ends in a separator, that no other call or process gets.
std::string fresh_path(const std::string& folder);

/// While it lives, the signals that end a process wait, and so do others who lock `folder`. Their
/// wait has an end, since the holder may be their caller, as in `flock . pt2c ...`.
class FolderLock {
 public:
  explicit FolderLock(const std::string& folder);
  FolderLock(const FolderLock&) = delete;
  FolderLock& operator=(const FolderLock&) = delete;
  ~FolderLock();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// Raises the limit, if there is one, for so many files more.
void allow_open_files(uint64_t count);

/// Empty if it is not set.
std::string environment(const char* name);

/// Readies the process to be the `pt2c` command, and gives its arguments as UTF-8.
std::vector<std::string> start_command(int argc, char** argv);

enum class Stream : uint8_t { Out = 1, Err = 2 };
/// Whether it is a terminal that takes escape sequences.
bool is_terminal(Stream stream);

/// Empty if the system does not say.
std::string own_program();
/// Runs a command, with what it writes to standard error hidden.
bool succeeds(const std::vector<std::string>& command);
/// Runs a command in place of this process.
[[noreturn]] void hand_over(const std::vector<std::string>& command);

}  // namespace pt2c::platform
