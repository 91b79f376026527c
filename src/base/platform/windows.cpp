#ifdef _WIN32

#ifndef NOMINMAX
#define NOMINMAX
#endif
#include <windows.h>
// These need the one above.
#include <fcntl.h>
#include <fmt/core.h>
#include <io.h>
#include <shellapi.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <cstdlib>

#include "base/platform/platform.h"
#include "pt2c/error.h"

namespace pt2c::platform {
namespace {

/// So that, as elsewhere, others may write, rename or delete what pt2c has open.
constexpr DWORD kShared = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE;
constexpr size_t kMostAtOnce = size_t{1} << 30;

std::wstring wide(std::string_view text) {
  std::wstring out(text.size(), L'\0');
  const auto size = static_cast<int>(text.size());
  out.resize(MultiByteToWideChar(CP_UTF8, 0, text.data(), size, out.data(), size));
  return out;
}

std::string narrow(std::wstring_view text) {
  std::string out(3 * text.size(), '\0');
  const auto size = static_cast<int>(text.size());
  out.resize(
      WideCharToMultiByte(CP_UTF8, 0, text.data(), size, out.data(), 3 * size, nullptr, nullptr));
  return out;
}

[[noreturn]] void fail(std::string_view action, std::string_view name, DWORD cause = GetLastError(),
                       std::string help = "") {
  std::wstring text(512, L'\0');
  text.resize(FormatMessageW(FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS, nullptr,
                             cause, 0, text.data(), static_cast<DWORD>(text.size()), nullptr));
  text.erase(text.find_last_not_of(L". \r\n") + 1);
  throw Error(fmt::format("cannot {} {}: {}", action, name, narrow(text)), std::move(help));
}

HANDLE native(const File& file) { return reinterpret_cast<HANDLE>(file.handle()); }

/// Closed if that fails, with the cause left in `GetLastError`.
File open(const std::string& path, const std::string& name, DWORD access, DWORD creation,
          DWORD flags = 0) {
  const HANDLE handle =
      CreateFileW(path_of(path).c_str(), access, kShared, nullptr, creation, flags, nullptr);
  const DWORD cause = GetLastError();
  File file(reinterpret_cast<intptr_t>(handle), name);
  SetLastError(cause);
  return file;
}

/// Also tells the fresh `path` that it has.
File create_in(const std::string& folder, const std::string& name, DWORD flags, std::string& path) {
  while (true) {
    path = fresh_path(folder) + ".tmp";
    File file = open(path, name, GENERIC_READ | GENERIC_WRITE | DELETE, CREATE_NEW, flags);
    if (file) return file;
    if (GetLastError() != ERROR_FILE_EXISTS) fail("write", name);
  }
}

bool delete_at_close(const File& file, bool wanted) {
  FILE_DISPOSITION_INFO disposition{wanted};
  return SetFileInformationByHandle(native(file), FileDispositionInfo, &disposition,
                                    sizeof disposition) != 0;
}

OVERLAPPED place(uint64_t offset) {
  OVERLAPPED at{};
  at.Offset = static_cast<DWORD>(offset);
  at.OffsetHigh = static_cast<DWORD>(offset >> 32);
  return at;
}

uint64_t joined(DWORD high, DWORD low) { return uint64_t{high} << 32 | low; }

/// Ctrl-C arrives on a thread of its own, which waits here for the locks to end.
SRWLOCK commits = SRWLOCK_INIT;

BOOL WINAPI await_commits(DWORD /*event*/) {
  AcquireSRWLockExclusive(&commits);
  return FALSE;
}

/// As the C runtime splits a command line again.
std::wstring quoted(const std::wstring& word) {
  std::wstring out = L"\"";
  size_t backslashes = 0;
  for (const wchar_t letter : word) {
    if (letter == L'"') out.append(backslashes + 1, L'\\');
    backslashes = letter == L'\\' ? backslashes + 1 : 0;
    out += letter;
  }
  return out.append(backslashes, L'\\') + L"\" ";
}

/// The exit code, if it starts.
std::optional<DWORD> run(const std::vector<std::string>& command, HANDLE errors) {
  std::wstring line;
  for (const std::string& word : command) line += quoted(wide(word));
  STARTUPINFOW start{};
  start.cb = sizeof start;
  start.dwFlags = STARTF_USESTDHANDLES;
  start.hStdInput = GetStdHandle(STD_INPUT_HANDLE);
  start.hStdOutput = GetStdHandle(STD_OUTPUT_HANDLE);
  start.hStdError = errors;
  SetHandleInformation(errors, HANDLE_FLAG_INHERIT, HANDLE_FLAG_INHERIT);
  PROCESS_INFORMATION child{};
  if (!CreateProcessW(nullptr, line.data(), nullptr, nullptr, TRUE, 0, nullptr, nullptr, &start,
                      &child))
    return std::nullopt;
  DWORD code = 1;
  WaitForSingleObject(child.hProcess, INFINITE);
  GetExitCodeProcess(child.hProcess, &code);
  CloseHandle(child.hThread);
  CloseHandle(child.hProcess);
  return code;
}

}  // namespace

std::filesystem::path path_of(std::string_view text) {
  const std::wstring given = wide(text);
  if (given.starts_with(LR"(\\?\)")) return given;
  std::wstring full(GetFullPathNameW(given.c_str(), 0, nullptr, nullptr), L'\0');
  // What is short by this much stays short with a name more below it.
  constexpr size_t kSurelyShort = MAX_PATH / 2;
  if (full.size() < kSurelyShort) return given;
  full.resize(
      GetFullPathNameW(given.c_str(), static_cast<DWORD>(full.size()), full.data(), nullptr));
  return full.starts_with(LR"(\\)") ? LR"(\\?\UNC)" + full.substr(1) : LR"(\\?\)" + full;
}

File::~File() {
  if (*this) CloseHandle(native(*this));
}

File File::to_read(const std::string& path) {
  File file = open(path, path, GENERIC_READ, OPEN_EXISTING);
  if (!file) fail("read", path);
  return file;
}

File File::scratch(const std::string& folder, const std::string& name) {
  std::string path;
  return create_in(folder.ends_with('\\') ? folder : folder + "\\", name,
                   FILE_ATTRIBUTE_TEMPORARY | FILE_FLAG_DELETE_ON_CLOSE, path);
}

FileStatus File::status() const {
  if (GetFileType(native(*this)) != FILE_TYPE_DISK) return {};
  BY_HANDLE_FILE_INFORMATION info{};
  if (!GetFileInformationByHandle(native(*this), &info)) fail("read", name_);
  return {(info.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY) == 0,
          joined(info.nFileSizeHigh, info.nFileSizeLow),
          joined(info.ftLastWriteTime.dwHighDateTime, info.ftLastWriteTime.dwLowDateTime),
          {info.dwVolumeSerialNumber, joined(info.nFileIndexHigh, info.nFileIndexLow)}};
}

size_t File::read_some(std::optional<uint64_t> offset, std::span<std::byte> into) const {
  OVERLAPPED at = place(offset.value_or(0));
  DWORD count = 0;
  const auto most = static_cast<DWORD>(std::min(into.size(), kMostAtOnce));
  if (ReadFile(native(*this), into.data(), most, &count, offset ? &at : nullptr)) return count;
  if (GetLastError() != ERROR_HANDLE_EOF && GetLastError() != ERROR_BROKEN_PIPE)
    fail("read", name_);
  return 0;
}

size_t File::write_some(uint64_t offset, std::span<const std::byte> bytes) const {
  OVERLAPPED at = place(offset);
  DWORD count = 0;
  const auto most = static_cast<DWORD>(std::min(bytes.size(), kMostAtOnce));
  if (!WriteFile(native(*this), bytes.data(), most, &count, &at)) fail("write", name_);
  return count;
}

FileStatus status_of(const std::string& path) { return File::to_read(path).status(); }

Draft::Draft(std::string folder, std::string name, uint64_t size)
    : folder_(std::move(folder)), name_(std::move(name)) {
  file_ = create_in(folder_, name_, 0, own_path_);
  FILE_END_OF_FILE_INFO end{};
  end.EndOfFile.QuadPart = static_cast<LONGLONG>(size);
  if (!delete_at_close(file_, true) ||
      !SetFileInformationByHandle(native(file_), FileEndOfFileInfo, &end, sizeof end))
    fail("write", name_);
}

Draft::~Draft() {
  if (!file_ && !own_path_.empty()) DeleteFileW(path_of(own_path_).c_str());
}

void Draft::finish() {
  if (file_ && !delete_at_close(file_, false)) fail("write", name_);
  file_ = {};
}

void Draft::replace(const std::string& path) {
  finish();
  // A virus scanner holds a new file for a moment.
  constexpr int kMostTries = 20;
  constexpr DWORD kMillisecondsBetween = 50;
  for (int tries = 1;
       !MoveFileExW(path_of(own_path_).c_str(), path_of(path).c_str(), MOVEFILE_REPLACE_EXISTING);
       ++tries) {
    const DWORD cause = GetLastError();
    if (cause != ERROR_ACCESS_DENIED && cause != ERROR_SHARING_VIOLATION)
      fail("write", name_, cause);
    if (tries == kMostTries) fail("write", name_, cause, "close the program that has it open");
    Sleep(kMillisecondsBetween);
  }
  own_path_.clear();
}

std::string fresh_path(const std::string& folder) {
  static std::atomic<unsigned> counter = 0;
  return fmt::format("{}.pt2c-{}-{}", folder, GetCurrentProcessId(), counter++);
}

struct FolderLock::State {
  File mutex;
};

/// A folder takes no lock, so a mutex that is named after it stands in.
FolderLock::FolderLock(const std::string& folder) : state_(std::make_unique<State>()) {
  constexpr DWORD kMostMilliseconds = 10'000;
  if (const File opened = open(folder, folder, 0, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS)) {
    const auto [volume, index] = opened.status().identity;
    const HANDLE mutex =
        CreateMutexW(nullptr, FALSE, wide(fmt::format("pt2c-{}-{}", volume, index)).c_str());
    if (mutex != nullptr) state_->mutex = {reinterpret_cast<intptr_t>(mutex), folder};
  }
  if (state_->mutex) WaitForSingleObject(native(state_->mutex), kMostMilliseconds);
  AcquireSRWLockShared(&commits);
}

FolderLock::~FolderLock() {
  ReleaseSRWLockShared(&commits);
  if (state_->mutex) ReleaseMutex(native(state_->mutex));
}

void allow_open_files(uint64_t /*count*/) {}

std::string environment(const char* name) {
  const wchar_t* value = _wgetenv(wide(name).c_str());
  return value != nullptr ? narrow(value) : "";
}

std::vector<std::string> start_command(int /*argc*/, char** /*argv*/) {
  for (FILE* stream : {stdout, stderr}) _setmode(_fileno(stream), _O_BINARY);
  static const UINT kEarlierPage = GetConsoleOutputCP();
  SetConsoleOutputCP(CP_UTF8);
  std::atexit([] { SetConsoleOutputCP(kEarlierPage); });
  SetConsoleCtrlHandler(await_commits, TRUE);
  int count = 0;
  wchar_t** words = CommandLineToArgvW(GetCommandLineW(), &count);
  std::vector<std::string> arguments;
  for (int i = 1; i < count; ++i) arguments.push_back(narrow(words[i]));
  LocalFree(words);
  return arguments;
}

bool is_terminal(Stream stream) {
  const HANDLE handle = GetStdHandle(stream == Stream::Out ? STD_OUTPUT_HANDLE : STD_ERROR_HANDLE);
  DWORD mode = 0;
  return GetConsoleMode(handle, &mode) &&
         SetConsoleMode(handle, mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING);
}

std::string own_program() {
  std::wstring path(UNICODE_STRING_MAX_CHARS, L'\0');
  path.resize(GetModuleFileNameW(nullptr, path.data(), static_cast<DWORD>(path.size())));
  return narrow(path);
}

bool succeeds(const std::vector<std::string>& command) {
  const HANDLE nowhere =
      CreateFileW(L"NUL", GENERIC_WRITE, kShared, nullptr, OPEN_EXISTING, 0, nullptr);
  const File closing(reinterpret_cast<intptr_t>(nowhere), "NUL");
  return run(command, nowhere) == DWORD{0};
}

void hand_over(const std::vector<std::string>& command) {
  const std::optional<DWORD> code = run(command, GetStdHandle(STD_ERROR_HANDLE));
  if (!code) fail("run", command[0]);
  std::exit(static_cast<int>(*code));
}

}  // namespace pt2c::platform

#endif
