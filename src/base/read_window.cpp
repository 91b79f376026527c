#include "base/read_window.h"

#include <algorithm>

namespace pt2c {

void ReadWindow::move_to(ByteRange range) {
  start_ = range.offset;
  bytes_.resize(std::max(range.size, std::min<uint64_t>(bytes_at_once_, source_.size() - start_)));
  source_.read(start_, bytes_);
}

}  // namespace pt2c
