#pragma once

#include <cmath>

namespace pt2c {

/// The float32 that overlaps compare with as they do with `threshold`, which torchvision keeps in
/// float64.
inline float overlap_limit(double threshold) {
  const auto limit = static_cast<float>(std::fmin(threshold, 1));
  return static_cast<double>(limit) > threshold ? std::nextafter(limit, -INFINITY) : limit;
}

}  // namespace pt2c
