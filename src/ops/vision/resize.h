#pragma once

// What all of ATen's upsampling operators have in common.

#include "ops/ops.h"

namespace pt2c {

enum class Filter : uint8_t { Nearest, NearestExact, Linear, Cubic, Lanczos };

struct ResizedAxis {
  Dim from;
  Dim to;
  /// Where it is given, it places the samples instead of the ratio of the sizes.
  std::optional<double> scale;
};

struct Resizing {
  Filter filter;
  bool antialias = false;
  bool align_corners = false;
  /// The axes after batch and channels.
  std::vector<ResizedAxis> axes = {};

  bool is_nearest() const { return filter == Filter::Nearest || filter == Filter::NearestExact; }
  Shape sizes() const;
};

/// Registers `resize` for every upsampling operator, or only for the simpler ones.
void add_for_every_resizing(RuleSet& rules, MaybeTensor (*resize)(Tensor, const Resizing&),
                            bool with_antialiasing = true, bool with_cubic = true);

/// Resizes with gathers, one axis at a time.
MaybeTensor resample(Tensor x, const Resizing& resizing);
/// For the filters that blend. Refuses a dynamic size.
Tensor resample_bytes(Tensor x, const Resizing& resizing);

/// The element that each result of a nearest-neighbour resizing of `dtype` copies along `axis`.
Tensor nearest_positions(const Resizing& resizing, const ResizedAxis& axis, DType dtype);
/// Keys' cubic kernel with the parameter `a`, for a `distance` from 0 to 2.
Tensor cubic_weight(Tensor distance, double a);

}  // namespace pt2c
