#include "kernels/patches.h"

#include <algorithm>

namespace pt2c {
namespace {

Patches::Pair last_two(const Ints& values, size_t rank, int64_t otherwise) {
  return {rank > 1 ? values.end()[-2] : otherwise, values.back()};
}

}  // namespace

Patches::Patches(const Ints& input_sizes, const Ints& result_sizes, const Ints& kernel_sizes,
                 const Ints& strides, const Ints& paddings, const Ints& dilations)
    : input(last_two(input_sizes, strides.size(), 1)),
      result(last_two(result_sizes, strides.size(), 1)),
      kernel(last_two(kernel_sizes, strides.size(), 1)),
      stride(last_two(strides, strides.size(), 1)),
      padding(last_two(paddings, strides.size(), 0)),
      dilation(last_two(dilations, strides.size(), 1)) {
  require_fit(stride[0] > 0 && stride[1] > 0);
}

void Patches::unfold(const float* channels, int64_t first, Matrix columns) const {
  const int64_t width = result[1];
  const int64_t step = stride[1];
  for (int64_t tap = 0; tap < taps(); ++tap) {
    const int64_t down = tap / kernel[1] * dilation[0] - padding[0];
    const int64_t across = tap % kernel[1] * dilation[1] - padding[1];
    const auto first_reaching = [&](int64_t x) {
      return std::clamp<int64_t>((x - across + step - 1) / step, 0, width);
    };
    const int64_t begin = first_reaching(0);
    const int64_t end = first_reaching(input[1]);
    for (int64_t channel = 0; channel < columns.rows / taps(); ++channel) {
      float* to = rows_of(columns, channel * taps() + tap, 1).data;
      std::fill_n(to, columns.columns, 0.0F);
      for (int64_t row = first; row < first + columns.columns / width; ++row, to += width) {
        const int64_t y = row * stride[0] + down;
        if (y < 0 || y >= input[0]) continue;
        const float* from = channels + channel * plane() + y * input[1];
        if (step == 1) {
          for (int64_t x = begin; x < end; ++x) to[x] = from[x + across];
        } else {
          for (int64_t x = begin; x < end; ++x) to[x] = from[x * step + across];
        }
      }
    }
  }
}

void Patches::copy_window(const float* channels, int64_t channel_count, int64_t place,
                          float* to) const {
  for (int64_t tap = 0; tap < taps(); ++tap) {
    const int64_t y = place / result[1] * stride[0] + tap / kernel[1] * dilation[0] - padding[0];
    const int64_t x = place % result[1] * stride[1] + tap % kernel[1] * dilation[1] - padding[1];
    const bool is_inside = y >= 0 && y < input[0] && x >= 0 && x < input[1];
    for (int64_t channel = 0; channel < channel_count; ++channel)
      to[channel * taps() + tap] = is_inside ? channels[channel * plane() + y * input[1] + x] : 0;
  }
}

}  // namespace pt2c
