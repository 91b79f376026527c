#include "base/file.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/platform/platform.h"
#include "pt2c/error.h"

namespace pt2c {
namespace {

std::string read_to_end(const platform::File& file) {
  std::string contents;
  std::string chunk(size_t{1} << 16, '\0');
  while (const size_t count = file.read_some({}, std::as_writable_bytes(std::span(chunk))))
    contents.append(chunk, 0, count);
  return contents;
}

[[noreturn]] void throw_changed(const std::string& path, std::string_view how) {
  throw Error(fmt::format("{} {} while it was read", path, how),
              "try again once nothing else writes to it");
}

}  // namespace

std::string ByteSource::text(ByteRange range) const {
  std::string bytes(std::min(range.size, size() - std::min(range.offset, size())), '\0');
  if (!bytes.empty()) read(range.offset, std::as_writable_bytes(std::span(bytes)));
  return bytes;
}

InputFile::InputFile(const std::string& path) : path_(path) {
  platform::File opened = platform::File::to_read(path);
  const platform::FileStatus status = opened.status();
  if (!status.is_plain || status.size == 0) {
    copy_ = read_to_end(opened);
    size_ = copy_.size();
    return;
  }
  size_ = status.size;
  written_at_ = status.written_at;
  file_ = std::make_shared<platform::File>(std::move(opened));
}

InputFile::InputFile(std::string name, std::string contents)
    : path_(std::move(name)), copy_(std::move(contents)), size_(copy_.size()) {}

void InputFile::read(uint64_t offset, std::span<std::byte> into) const {
  if (!is_plain_file()) {
    std::copy_n(as_bytes(copy_).subspan(offset).begin(), into.size(), into.begin());
    return;
  }
  if (!file_->read(offset, into)) throw_changed(path_, "was cut short");
  // A write sets the file's time before its bytes, so this comes after the read.
  require_unchanged();
}

void InputFile::require_unchanged() const {
  const platform::FileStatus now = file_->status();
  if (now.size < size_) throw_changed(path_, "was cut short");
  if (now.size > size_ || now.written_at != written_at_) throw_changed(path_, "changed");
}

void InputFile::require_still_at_path() const {
  if (file_->status().identity != platform::status_of(path_).identity)
    throw_changed(path_, "was replaced");
  require_unchanged();
}

}  // namespace pt2c
