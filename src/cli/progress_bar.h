#pragma once

#include <chrono>
#include <ostream>

#include "pt2c/progress.h"

namespace pt2c::cli {

/// While it lives, it shows how far a write has come, on one line that it erases in the end.
class ProgressBar {
 public:
  /// Work that ends within `delay` shows nothing.
  explicit ProgressBar(std::ostream& terminal,
                       std::chrono::milliseconds delay = std::chrono::milliseconds(300));
  ~ProgressBar();

 private:
  void draw(const Progress& progress);

  std::ostream& terminal_;
  std::chrono::steady_clock::time_point first_time_;
  bool is_drawn_ = false;
  ProgressWatch watch_;
};

}  // namespace pt2c::cli
