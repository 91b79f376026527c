#include "base/output_file.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdio>

#include "pt2c/error.h"

namespace pt2c {
namespace {

constexpr mode_t kReadWrite = 0666;

std::string folder_of(const std::string& path) {
  const size_t slash = path.rfind('/');
  return slash == std::string::npos ? "./" : path.substr(0, slash + 1);
}

/// Calls `create` with fresh names beside `path` until it succeeds; returns that name.
template <typename Create>
std::string create_beside(const std::string& path, Create create) {
  static std::atomic<unsigned> counter = 0;
  while (true) {
    std::string name = fmt::format("{}.pt2c-{}-{}.tmp", folder_of(path), getpid(), counter++);
    if (create(name.c_str())) return name;
    if (errno != EEXIST) throw_system_error("write", path);
  }
}

std::string proc_path(const Descriptor& file) {
  return fmt::format("/proc/self/fd/{}", file.get());
}

}  // namespace

OutputFile::OutputFile(std::string path, uint64_t size) : path_(std::move(path)) {
  struct stat existing {};
  if (stat(path_.c_str(), &existing) == 0 && !S_ISREG(existing.st_mode)) {
    throw Error(fmt::format("cannot write {}: it exists and is not a plain file", path_));
  }
  descriptor_ =
      Descriptor(open(folder_of(path_).c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, kReadWrite));
  if (!descriptor_ || access(proc_path(descriptor_).c_str(), F_OK) != 0) {
    temporary_path_ = create_beside(path_, [&](const char* name) {
      descriptor_ = Descriptor(open(name, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, kReadWrite));
      return static_cast<bool>(descriptor_);
    });
  }
  // Reserving finds a full disk at once, and spares the file system work on every write.
  const auto length = static_cast<off_t>(size);
  if (size == 0 || fallocate(descriptor_.get(), 0, 0, length) == 0) return;
  if (errno == EOPNOTSUPP && ftruncate(descriptor_.get(), length) == 0) return;
  const int cause = errno;
  if (!temporary_path_.empty()) unlink(temporary_path_.c_str());
  errno = cause;
  throw_system_error("write", path_);
}

OutputFile::~OutputFile() {
  if (!temporary_path_.empty()) unlink(temporary_path_.c_str());
}

void OutputFile::write(uint64_t offset, Bytes bytes) const {
  descriptor_.write(offset, bytes, path_);
}

void OutputFile::prepare_commit() {
  if (!temporary_path_.empty()) return;
  temporary_path_ = create_beside(path_, [&](const char* name) {
    return linkat(AT_FDCWD, proc_path(descriptor_).c_str(), AT_FDCWD, name, AT_SYMLINK_FOLLOW) == 0;
  });
}

void OutputFile::commit_as(const std::string& path) {
  prepare_commit();
  if (std::rename(temporary_path_.c_str(), path.c_str()) != 0) throw_system_error("write", path_);
  temporary_path_.clear();
}

CommitGuard::CommitGuard(const std::string& path)
    : folder_(open(folder_of(path).c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)) {
  // The wait has an end, since the holder may be the caller, as in `flock . pt2c ...`.
  constexpr int kMostTries = 1000;
  constexpr useconds_t kMicrosecondsBetween = 10'000;
  for (int i = 0; i < kMostTries; ++i) {
    if (flock(folder_.get(), LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) break;
    usleep(kMicrosecondsBetween);
  }
  sigset_t ending;
  sigemptyset(&ending);
  for (const int signal : {SIGHUP, SIGINT, SIGTERM}) sigaddset(&ending, signal);
  pthread_sigmask(SIG_BLOCK, &ending, &earlier_mask_);
}

CommitGuard::~CommitGuard() { pthread_sigmask(SIG_SETMASK, &earlier_mask_, nullptr); }

void write_whole_file(const std::string& path, Bytes bytes) {
  OutputFile file(path, bytes.size());
  file.write(0, bytes);
  const CommitGuard guard(path);
  file.commit();
}

}  // namespace pt2c
