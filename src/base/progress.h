#pragma once

// How long work reports to its thread's ProgressWatch, and is cancelled by it.

#include <cstdint>
#include <functional>

#include "pt2c/progress.h"

namespace pt2c {

/// Cheap enough to call for every node. Throws Cancelled if the watch says so.
void report_progress(const Progress& progress);

/// Adds to the bytes that are written, from any thread. Throws Cancelled once the write is.
using CountBytes = std::function<void(uint64_t)>;

/// Runs `write`, which counts up to `total` bytes, and reports its progress meanwhile.
void watch_write(uint64_t total, const std::function<void(const CountBytes&)>& write);

}  // namespace pt2c
