#include "cli/progress_bar.h"

#include <fmt/core.h>

#include "base/text.h"

namespace pt2c::cli {
namespace {

constexpr uint64_t kCells = 24;
constexpr std::string_view kEraseLine = "\r\x1b[K";

}  // namespace

ProgressBar::ProgressBar(std::ostream& terminal, std::chrono::milliseconds delay)
    : terminal_(terminal),
      first_time_(std::chrono::steady_clock::now() + delay),
      watch_([this](const Progress& progress) {
        draw(progress);
        return true;
      }) {}

ProgressBar::~ProgressBar() {
  if (is_drawn_) terminal_ << kEraseLine << std::flush;
}

void ProgressBar::draw(const Progress& progress) {
  if (progress.stage == Progress::Stage::Lowering || progress.total == 0 ||
      std::chrono::steady_clock::now() < first_time_)
    return;
  const std::string filled(progress.done * kCells / progress.total, '#');
  terminal_ << kEraseLine
            << (progress.stage == Progress::Stage::Writing
                    ? fmt::format("writing [{:{}}] {} of {}", filled, kCells,
                                  format_bytes(progress.done), format_bytes(progress.total))
                    : fmt::format("running [{:{}}] node {} of {}", filled, kCells, progress.done,
                                  progress.total))
            << std::flush;
  is_drawn_ = true;
}

}  // namespace pt2c::cli
