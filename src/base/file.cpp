#include "base/file.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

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

}  // namespace

void throw_system_error(std::string_view action, std::string_view path) {
  const std::string cause = std::generic_category().message(errno);
  throw Error(fmt::format("cannot {} {}: {}", action, path, cause));
}

Descriptor::~Descriptor() {
  if (number_ >= 0) close(number_);
}

InputFile::InputFile(const std::string& path) : path_(path) {
  Descriptor opened(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat status {};
  if (!opened || fstat(opened.get(), &status) != 0) throw_system_error("read", path);
  if (!S_ISREG(status.st_mode) || status.st_size == 0) {
    copy_ = read_to_end(opened.get(), path);
    bytes_ = as_bytes(copy_);
    return;
  }
  const auto size = static_cast<size_t>(status.st_size);
  const void* start = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, opened.get(), 0);
  if (start == MAP_FAILED) throw_system_error("map", path);
  bytes_ = {static_cast<const std::byte*>(start), size};
  descriptor_ = std::move(opened);
}

InputFile::InputFile(std::string name, std::string contents)
    : path_(std::move(name)), copy_(std::move(contents)), bytes_(as_bytes(copy_)) {}

InputFile::~InputFile() {
  if (is_mapped()) munmap(const_cast<std::byte*>(bytes_.data()), bytes_.size());
}

void InputFile::advise(Bytes part, int advice) const {
  if (!is_mapped() || part.empty()) return;
  static const auto kPage = static_cast<uint64_t>(sysconf(_SC_PAGESIZE));
  const uint64_t lead = offset_of(part) % kPage;
  // Advice changes no byte, so a kernel that does not know it may ignore it.
  madvise(const_cast<std::byte*>(part.data() - lead), part.size() + lead, advice);
}

void InputFile::prefetch(Bytes part) const { advise(part, MADV_POPULATE_READ); }

void InputFile::release(Bytes part) const { advise(part, MADV_DONTNEED); }

}  // namespace pt2c
