#pragma once

#include <chrono>
#include <cstdint>
#include <exception>
#include <functional>
#include <optional>

namespace pt2c {

struct Progress {
  /// A stage may come several times: for each opset that is tried, and for each file.
  enum class Stage { Lowering, Writing, Running };

  Stage stage = Stage::Lowering;
  /// In nodes while lowering and while running the model, and in bytes while writing.
  uint64_t done = 0;
  uint64_t total = 0;
};

/// Ends a call that a ProgressWatch has cancelled. The call leaves every file as it was.
class Cancelled : public std::exception {
 public:
  const char* what() const noexcept override { return "the call was cancelled"; }
};

/// While it lives, it follows the calls that its thread makes, such as `check` and `convert`.
/// `go_on` is called on that thread: when a stage starts, about 20 times a second, and before a
/// written file gets its name. It cancels by returning false, or by throwing an exception that is
/// no Error, which then passes through. It must not use the Model at work.
class ProgressWatch {
 public:
  explicit ProgressWatch(std::function<bool(const Progress&)> go_on);
  ProgressWatch(const ProgressWatch&) = delete;
  ProgressWatch& operator=(const ProgressWatch&) = delete;
  ~ProgressWatch();

 private:
  friend void report_progress(const Progress& progress);

  std::function<bool(const Progress&)> go_on_;
  ProgressWatch* outer_;
  std::optional<Progress> last_;
  std::chrono::steady_clock::time_point next_time_;
};

}  // namespace pt2c
