#include "base/parallel.h"

#include <algorithm>
#include <atomic>
#include <exception>
#include <mutex>
#include <system_error>
#include <thread>
#include <utility>
#include <vector>

namespace pt2c {
namespace {

thread_local bool is_sharing_cores = false;

}  // namespace

size_t free_threads() {
  static const size_t kCores = std::max(std::thread::hardware_concurrency(), 1U);
  return is_sharing_cores ? 1 : kCores;
}

void run_in_parallel(size_t count, size_t most_threads, const std::function<void(size_t)>& job) {
  std::atomic<size_t> next = 0;
  std::exception_ptr failure;
  std::once_flag failed;
  const size_t wanted = std::min({count, most_threads, free_threads()});
  const auto work = [&] {
    const bool was_sharing = std::exchange(is_sharing_cores, is_sharing_cores || wanted > 1);
    try {
      for (size_t i = next++; i < count; i = next++) job(i);
    } catch (...) {
      next = count;
      std::call_once(failed, [&] { failure = std::current_exception(); });
    }
    is_sharing_cores = was_sharing;
  };

  std::vector<std::thread> threads;
  try {
    while (threads.size() + 1 < wanted) threads.emplace_back(work);
  } catch (const std::system_error&) {
    // The threads that did start, and this one, do all the work.
  }
  work();
  for (std::thread& thread : threads) thread.join();
  if (failure) std::rethrow_exception(failure);
}

}  // namespace pt2c
