#pragma once

#include <cstddef>
#include <functional>

namespace pt2c {

/// Runs `job(0)` to `job(count - 1)` on at most `most_threads` threads, starting them in order.
/// After a job throws, no more are started, and its exception is thrown here.
void run_in_parallel(size_t count, size_t most_threads, const std::function<void(size_t)>& job);

/// How many threads that would use at most. Inside one of its jobs, the cores are taken: 1.
size_t free_threads();

}  // namespace pt2c
