#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>

namespace pt2c {

using Bytes = std::span<const std::byte>;

inline Bytes as_bytes(std::string_view text) { return std::as_bytes(std::span(text)); }
inline std::string_view as_text(Bytes bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

/// What follows the last slash.
inline std::string_view file_name(std::string_view path) {
  return path.substr(path.rfind('/') + 1);
}

/// Throws an Error such as "cannot read x: No such file or directory" from `errno`.
[[noreturn]] void throw_system_error(std::string_view action, std::string_view path);

/// Owns a file descriptor.
class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  int get() const { return number_; }
  explicit operator bool() const { return number_ >= 0; }

  /// Returns false if the file ends first. An Error from either calls the file `name`.
  bool read(uint64_t offset, std::span<std::byte> into, std::string_view name) const;
  void write(uint64_t offset, Bytes bytes, std::string_view name) const;

 private:
  int number_;
};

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
  bool is_plain_file() const { return static_cast<bool>(descriptor_); }
  uint64_t size() const override { return size_; }
  /// Gives the bytes that the file had when it was opened, or throws an Error.
  void read(uint64_t offset, std::span<std::byte> into) const override;
  std::string contents() const { return text({0, size_}); }
  /// Throws an Error unless `path()` still leads to this plain file, as it was when opened.
  void require_still_at_path() const;

 private:
  void require_unchanged() const;

  std::string path_;
  Descriptor descriptor_;
  std::string copy_;
  uint64_t size_ = 0;
  uint64_t written_at_ = 0;  ///< In nanoseconds.
};

}  // namespace pt2c
