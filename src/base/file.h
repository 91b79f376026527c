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

 private:
  int number_;
};

/// The bytes of an input: a memory map of a plain file, or else a copy.
class InputFile {
 public:
  explicit InputFile(const std::string& path);
  InputFile(std::string name, std::string contents);
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;
  ~InputFile();

  const std::string& path() const { return path_; }
  Bytes bytes() const { return bytes_; }
  bool is_mapped() const { return static_cast<bool>(descriptor_); }
  int descriptor() const { return descriptor_.get(); }
  uint64_t offset_of(Bytes part) const {
    return static_cast<uint64_t>(part.data() - bytes_.data());
  }

  /// Maps `part` in one step, which is cheaper than a fault for every few pages.
  void prefetch(Bytes part) const;
  /// Takes `part` out of resident memory. It can still be read.
  void release(Bytes part) const;

 private:
  void advise(Bytes part, int advice) const;

  std::string path_;
  Descriptor descriptor_;
  std::string copy_;
  Bytes bytes_;
};

}  // namespace pt2c
