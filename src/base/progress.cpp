#include "base/progress.h"

#include <atomic>
#include <future>
#include <utility>

namespace pt2c {
namespace {

constexpr std::chrono::milliseconds kInterval{50};

thread_local ProgressWatch* current_watch = nullptr;

}  // namespace

ProgressWatch::ProgressWatch(std::function<bool(const Progress&)> go_on)
    : go_on_(std::move(go_on)), outer_(std::exchange(current_watch, this)) {}

ProgressWatch::~ProgressWatch() { current_watch = outer_; }

void report_progress(const Progress& progress) {
  ProgressWatch* const watch = current_watch;
  if (watch == nullptr) return;
  const std::optional<Progress> last = watch->last_;
  const bool is_start = !last || last->stage != progress.stage || last->done == last->total;
  const bool is_end = progress.done == progress.total;
  if (!is_start && !is_end && std::chrono::steady_clock::now() < watch->next_time_) return;
  watch->last_ = progress;
  if (!watch->go_on_(progress)) throw Cancelled();
  watch->next_time_ = std::chrono::steady_clock::now() + kInterval;
}

void watch_write(uint64_t total, const std::function<void(const CountBytes&)>& write) {
  if (current_watch == nullptr) return write([](uint64_t) {});
  std::atomic<uint64_t> done = 0;
  std::atomic<bool> is_cancelled = false;
  const CountBytes count = [&](uint64_t bytes) {
    done += bytes;
    if (is_cancelled) throw Cancelled();
  };
  const auto report = [&](uint64_t bytes) {
    report_progress({Progress::Stage::Writing, bytes, total});
  };
  report(0);
  // Another thread writes, since this one must stay free to call the watch. The future's
  // destructor waits for it.
  std::future<void> writing = std::async([&] { write(count); });
  try {
    while (writing.wait_for(kInterval) == std::future_status::timeout) {
      if (const uint64_t bytes = done; bytes < total) report(bytes);
    }
  } catch (...) {
    is_cancelled = true;
    throw;
  }
  writing.get();
  report(total);
}

}  // namespace pt2c
