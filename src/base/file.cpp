#include "base/file.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <system_error>

#include "pt2c/error.h"

namespace pt2c {
namespace {

std::string read_to_end(int descriptor, const std::string& path) {
  std::string contents;
  std::string chunk(size_t{1} << 16, '\0');
  while (const ssize_t count = read(descriptor, chunk.data(), chunk.size())) {
    if (count < 0 && errno != EINTR) throw_system_error("read", path);
    if (count > 0) contents.append(chunk, 0, static_cast<size_t>(count));
  }
  return contents;
}

uint64_t time_of_writing(const struct stat& status) {
  return static_cast<uint64_t>(status.st_mtim.tv_sec) * 1'000'000'000 + status.st_mtim.tv_nsec;
}

[[noreturn]] void throw_changed(const std::string& path, std::string_view how) {
  throw Error(fmt::format("{} {} while it was read", path, how),
              "try again once nothing else writes to it");
}

}  // namespace

void throw_system_error(std::string_view action, std::string_view path) {
  const std::string cause = std::generic_category().message(errno);
  throw Error(fmt::format("cannot {} {}: {}", action, path, cause));
}

Descriptor::~Descriptor() {
  if (number_ >= 0) close(number_);
}

bool Descriptor::read(uint64_t offset, std::span<std::byte> into, std::string_view name) const {
  while (!into.empty()) {
    const ssize_t count = pread(number_, into.data(), into.size(), static_cast<off_t>(offset));
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) throw_system_error("read", name);
    if (count == 0) return false;
    offset += static_cast<uint64_t>(count);
    into = into.subspan(static_cast<size_t>(count));
  }
  return true;
}

void Descriptor::write(uint64_t offset, Bytes bytes, std::string_view name) const {
  while (!bytes.empty()) {
    const ssize_t count = pwrite(number_, bytes.data(), bytes.size(), static_cast<off_t>(offset));
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) throw_system_error("write", name);
    offset += static_cast<uint64_t>(count);
    bytes = bytes.subspan(static_cast<size_t>(count));
  }
}

std::string ByteSource::text(ByteRange range) const {
  std::string bytes(std::min(range.size, size() - std::min(range.offset, size())), '\0');
  if (!bytes.empty()) read(range.offset, std::as_writable_bytes(std::span(bytes)));
  return bytes;
}

InputFile::InputFile(const std::string& path) : path_(path) {
  Descriptor opened(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat status {};
  if (!opened || fstat(opened.get(), &status) != 0) throw_system_error("read", path);
  if (!S_ISREG(status.st_mode) || status.st_size == 0) {
    copy_ = read_to_end(opened.get(), path);
    size_ = copy_.size();
    return;
  }
  size_ = static_cast<uint64_t>(status.st_size);
  written_at_ = time_of_writing(status);
  descriptor_ = std::move(opened);
}

InputFile::InputFile(std::string name, std::string contents)
    : path_(std::move(name)), copy_(std::move(contents)), size_(copy_.size()) {}

void InputFile::read(uint64_t offset, std::span<std::byte> into) const {
  if (!is_plain_file()) {
    std::copy_n(as_bytes(copy_).subspan(offset).begin(), into.size(), into.begin());
    return;
  }
  if (!descriptor_.read(offset, into, path_)) throw_changed(path_, "was cut short");
  // A write sets the file's time before its bytes, so this comes after the read.
  require_unchanged();
}

void InputFile::require_unchanged() const {
  struct stat now {};
  if (fstat(descriptor_.get(), &now) != 0) throw_system_error("read", path_);
  const auto size = static_cast<uint64_t>(now.st_size);
  if (size < size_) throw_changed(path_, "was cut short");
  if (size > size_ || time_of_writing(now) != written_at_) throw_changed(path_, "changed");
}

void InputFile::require_still_at_path() const {
  struct stat opened {};
  struct stat named {};
  if (fstat(descriptor_.get(), &opened) != 0 || stat(path_.c_str(), &named) != 0)
    throw_system_error("read", path_);
  if (opened.st_dev != named.st_dev || opened.st_ino != named.st_ino)
    throw_changed(path_, "was replaced");
  require_unchanged();
}

}  // namespace pt2c
