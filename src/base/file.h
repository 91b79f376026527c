#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>

namespace pt2c {

namespace platform {
class File;
}

#ifdef _WIN32
inline constexpr std::string_view kSeparators = "/\\:";
#else
inline constexpr std::string_view kSeparators = "/";
#endif

using Bytes = std::span<const std::byte>;

inline Bytes as_bytes(std::string_view text) { return std::as_bytes(std::span(text)); }
inline std::string_view as_text(Bytes bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

/// What follows the last separator.
inline std::string_view file_name(std::string_view path) {
  return path.substr(path.find_last_of(kSeparators) + 1);
}

/// What precedes that, with its separator.
inline std::string folder_of(std::string_view path) {
  const size_t length = path.size() - file_name(path).size();
  return length == 0 ? "./" : std::string(path.substr(0, length));
}

struct ByteRange {
  uint64_t offset = 0;
  uint64_t size = 0;

  uint64_t end() const { return offset + size; }
};

/// Bytes that are read by position, from any thread.
class ByteSource {
 public:
  ByteSource() = default;
  ByteSource(const ByteSource&) = delete;
  ByteSource& operator=(const ByteSource&) = delete;
  virtual ~ByteSource() = default;

  virtual uint64_t size() const = 0;
  /// Fills `into` with bytes that lie inside `size()`, or throws an Error.
  virtual void read(uint64_t offset, std::span<std::byte> into) const = 0;
  /// As much of `range` as there is.
  std::string text(ByteRange range) const;
};

/// A plain file, or else a copy of what a pipe or the caller gave. It is read and never mapped,
/// since touching the map of a file that has been shortened ends the process.
class InputFile final : public ByteSource {
 public:
  explicit InputFile(const std::string& path);
  InputFile(std::string name, std::string contents);

  const std::string& path() const { return path_; }
  bool is_plain_file() const { return file_ != nullptr; }
  uint64_t size() const override { return size_; }
  /// Gives the bytes that the file had when it was opened, or throws an Error.
  void read(uint64_t offset, std::span<std::byte> into) const override;
  std::string contents() const { return text({0, size_}); }
  /// Throws an Error unless `path()` still leads to this plain file, as it was when opened.
  void require_still_at_path() const;

 private:
  void require_unchanged() const;

  std::string path_;
  std::shared_ptr<const platform::File> file_;
  std::string copy_;
  uint64_t size_ = 0;
  uint64_t written_at_ = 0;
};

}  // namespace pt2c
