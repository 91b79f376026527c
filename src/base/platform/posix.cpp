// Linux and macOS.

#ifndef _WIN32

#include <fcntl.h>
#include <fmt/core.h>
#include <spawn.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <system_error>

#include "base/platform/platform.h"
#include "pt2c/error.h"

#ifdef __APPLE__
#include <mach-o/dyld.h>
extern char** environ;
#endif

namespace pt2c::platform {
namespace {

constexpr mode_t kReadWrite = 0666;
/// macOS refuses to move 2 GB in one call.
constexpr size_t kMostAtOnce = size_t{1} << 30;

[[noreturn]] void fail(std::string_view action, std::string_view name, int cause = errno) {
  throw Error(
      fmt::format("cannot {} {}: {}", action, name, std::generic_category().message(cause)));
}

int number(const File& file) { return static_cast<int>(file.handle()); }

FileStatus summary(const struct stat& status) {
#ifdef __APPLE__
  const timespec written = status.st_mtimespec;
#else
  const timespec written = status.st_mtim;
#endif
  return {S_ISREG(status.st_mode),
          static_cast<uint64_t>(status.st_size),
          static_cast<uint64_t>(written.tv_sec) * 1'000'000'000 + written.tv_nsec,
          {status.st_dev, status.st_ino}};
}

template <typename Transfer>
size_t transferred(std::string_view action, std::string_view name, Transfer transfer) {
  while (true) {
    if (const ssize_t count = transfer(); count >= 0) return static_cast<size_t>(count);
    if (errno != EINTR) fail(action, name);
  }
}

/// Calls `create` with fresh paths until it succeeds, and returns that path.
template <typename Create>
std::string create_in(const std::string& folder, std::string_view name, Create create) {
  while (true) {
    std::string path = fresh_path(folder) + ".tmp";
    if (create(path.c_str())) return path;
    if (errno != EEXIST) fail("write", name);
  }
}

std::string proc_path(const File& file) { return fmt::format("/proc/self/fd/{}", number(file)); }

/// Closed unless it can be given a name later.
File unnamed_file([[maybe_unused]] const std::string& folder,
                  [[maybe_unused]] const std::string& name) {
#ifdef O_TMPFILE
  File file(open(folder.c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, kReadWrite), name);
  if (file && access(proc_path(file).c_str(), F_OK) == 0) return file;
#endif
  return {};
}

/// Reserving finds a full disk at once, and spares the file system work on every write.
bool reserve(const File& file, off_t size) {
#ifdef __linux__
  if (fallocate(number(file), 0, 0, size) == 0) return true;
  if (errno != EOPNOTSUPP) return false;
#endif
  return ftruncate(number(file), size) == 0;
}

std::vector<char*> as_argv(std::vector<std::string>& words) {
  std::vector<char*> argv(words.size() + 1);
  std::ranges::transform(words, argv.begin(), [](std::string& word) { return word.data(); });
  return argv;
}

}  // namespace

std::filesystem::path path_of(std::string_view text) { return text; }

File::~File() {
  if (*this) close(number(*this));
}

File File::to_read(const std::string& path) {
  const int opened = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (opened < 0) fail("read", path);
  return {opened, path};
}

File File::scratch(const std::string& folder, const std::string& name) {
  std::string path = folder + "/pt2c-XXXXXX";
  const int opened = mkostemp(path.data(), O_CLOEXEC);
  if (opened < 0) fail("write", name);
  unlink(path.c_str());
  return {opened, name};
}

FileStatus File::status() const {
  struct stat status {};
  if (fstat(number(*this), &status) != 0) fail("read", name_);
  return summary(status);
}

size_t File::read_some(std::optional<uint64_t> offset, std::span<std::byte> into) const {
  const size_t most = std::min(into.size(), kMostAtOnce);
  return transferred("read", name_, [&] {
    return offset ? pread(number(*this), into.data(), most, static_cast<off_t>(*offset))
                  : ::read(number(*this), into.data(), most);
  });
}

size_t File::write_some(uint64_t offset, std::span<const std::byte> bytes) const {
  return transferred("write", name_, [&] {
    return pwrite(number(*this), bytes.data(), std::min(bytes.size(), kMostAtOnce),
                  static_cast<off_t>(offset));
  });
}

FileStatus status_of(const std::string& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0) fail("read", path);
  return summary(status);
}

Draft::Draft(std::string folder, std::string name, uint64_t size)
    : folder_(std::move(folder)), name_(std::move(name)), file_(unnamed_file(folder_, name_)) {
  if (!file_) {
    int opened = -1;
    own_path_ = create_in(folder_, name_, [&](const char* path) {
      opened = open(path, O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, kReadWrite);
      return opened >= 0;
    });
    file_ = {opened, name_};
  }
  if (size == 0 || reserve(file_, static_cast<off_t>(size))) return;
  const int cause = errno;
  if (!own_path_.empty()) unlink(own_path_.c_str());
  fail("write", name_, cause);
}

Draft::~Draft() {
  if (!own_path_.empty()) unlink(own_path_.c_str());
}

void Draft::finish() {
  if (!own_path_.empty()) return;
  own_path_ = create_in(folder_, name_, [&](const char* path) {
    return linkat(AT_FDCWD, proc_path(file_).c_str(), AT_FDCWD, path, AT_SYMLINK_FOLLOW) == 0;
  });
}

void Draft::replace(const std::string& path) {
  finish();
  if (std::rename(own_path_.c_str(), path.c_str()) != 0) fail("write", name_);
  own_path_.clear();
}

std::string fresh_path(const std::string& folder) {
  static std::atomic<unsigned> counter = 0;
  return fmt::format("{}.pt2c-{}-{}", folder, getpid(), counter++);
}

struct FolderLock::State {
  File folder;
  sigset_t earlier_mask{};
};

FolderLock::FolderLock(const std::string& folder) : state_(std::make_unique<State>()) {
  state_->folder = {open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC), folder};
  constexpr int kMostTries = 1000;
  constexpr useconds_t kMicrosecondsBetween = 10'000;
  for (int i = 0; i < kMostTries; ++i) {
    if (flock(number(state_->folder), LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) break;
    usleep(kMicrosecondsBetween);
  }
  sigset_t ending;
  sigemptyset(&ending);
  for (const int signal : {SIGHUP, SIGINT, SIGTERM}) sigaddset(&ending, signal);
  pthread_sigmask(SIG_BLOCK, &ending, &state_->earlier_mask);
}

FolderLock::~FolderLock() { pthread_sigmask(SIG_SETMASK, &state_->earlier_mask, nullptr); }

void allow_open_files(uint64_t count) {
  constexpr rlim_t kForOtherUses = 512;
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0 || limit.rlim_cur >= count + kForOtherUses) return;
  limit.rlim_cur = std::min<rlim_t>(limit.rlim_cur + count, limit.rlim_max);
  setrlimit(RLIMIT_NOFILE, &limit);
}

std::string environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

std::vector<std::string> start_command(int argc, char** argv) {
  std::signal(SIGXFSZ, SIG_IGN);  // The write fails instead, and says why.
  return {argv + 1, argv + argc};
}

bool is_terminal(Stream stream) { return isatty(static_cast<int>(stream)) != 0; }

std::string own_program() {
  std::error_code unknown;
#ifdef __APPLE__
  std::string path(PATH_MAX, '\0');
  auto size = static_cast<uint32_t>(path.size());
  if (_NSGetExecutablePath(path.data(), &size) != 0) return "";
  return std::filesystem::canonical(path.c_str(), unknown);
#else
  return std::filesystem::read_symlink("/proc/self/exe", unknown);
#endif
}

bool succeeds(const std::vector<std::string>& command) {
  std::vector<std::string> words = command;
  posix_spawn_file_actions_t silence;
  posix_spawn_file_actions_init(&silence);
  posix_spawn_file_actions_addopen(&silence, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
  pid_t child = 0;
  const int failure =
      posix_spawnp(&child, words[0].c_str(), &silence, nullptr, as_argv(words).data(), environ);
  posix_spawn_file_actions_destroy(&silence);
  int status = 0;
  return failure == 0 && waitpid(child, &status, 0) == child && status == 0;
}

void hand_over(const std::vector<std::string>& command) {
  std::vector<std::string> words = command;
  execvp(words[0].c_str(), as_argv(words).data());
  fail("run", words[0]);
}

}  // namespace pt2c::platform

#endif
