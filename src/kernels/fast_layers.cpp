// Layers in float32, as matrix products.

#include <algorithm>
#include <cmath>

#include "kernels/kernel.h"
#include "kernels/patches.h"

namespace pt2c {
namespace {

Arrays matmul(const KernelCall& call) {
  Array a = call.tensor(0);
  const Array b = call.tensor(1);
  const Array y = zeros(MatrixPairs(a, b).sizes);
  if (b.rank() == 2) a = a.reshaped({count_of(a.sizes(), 0, a.rank() - 1), a.size(-1)});
  const MatrixPairs pairs(a, b);
  const auto [rows, terms, columns] = std::tuple(pairs.rows, pairs.terms, pairs.columns);
  float* to = y.data<float>();
  for (const auto& [left, right] : pairs.offsets) {
    add_product({to, rows, columns, columns}, {a.data<float>() + left, rows, terms, terms},
                {b.data<float>() + right, terms, columns, columns});
    to += rows * columns;
  }
  return {y};
}

Arrays linear(const KernelCall& call) {
  const Array x = call.tensor(0);
  const Array weight = call.tensor(1);
  require_fit(x.size(-1) == weight.size(1));
  Ints sizes = x.sizes();
  sizes.back() = weight.size(0);
  const Array y = call.tensor(2) ? call.tensor(2).expanded(sizes).cloned() : zeros(sizes);
  const int64_t rows = count_of(sizes, 0, sizes.size() - 1);
  add_product(matrix_of(y.reshaped({rows, sizes.back()})),
              matrix_of(x.reshaped({rows, x.size(-1)})), matrix_of(weight), Transposed::Right);
  return {y};
}

/// One group of one image.
void convolve(const Patches& patches, const float* channels, Matrix filters, Matrix y,
              std::vector<float>& buffer) {
  if (patches.is_pointwise()) {
    auto* planes = const_cast<float*>(channels);
    return add_product(y, filters, {planes, filters.columns, y.columns, y.columns});
  }
  // Enough columns to be worth packing the filters for, and few enough to stay in the cache.
  const int64_t width = patches.result[1];
  const int64_t band = std::max<int64_t>(512, (1 << 16) / filters.columns) / width + 1;
  for (int64_t row = 0; row < patches.result[0]; row += band) {
    const int64_t count = std::min(band, patches.result[0] - row) * width;
    buffer.resize(std::max<size_t>(buffer.size(), filters.columns * count));
    const Matrix columns{buffer.data(), filters.columns, count, count};
    patches.unfold(channels, row, columns);
    add_product(columns_of(y, row * width, count), filters, columns);
  }
}

Arrays convolution(const KernelCall& call) {
  const Array x = call.tensor(0);
  const Array weight = call.tensor(1);
  const Array bias = call.tensor(2);
  const int64_t groups = call.integer(8);
  const int64_t outputs = weight.size(0);
  require_fit(groups > 0 && x.size(1) == weight.size(1) * groups && outputs % groups == 0 &&
              call.sizes.at(0) == x.size(0) && call.sizes.at(1) == outputs &&
              (!bias || bias.numel() == outputs));
  const Patches patches(x.sizes(), call.sizes, weight.sizes(), call.integers(3), call.integers(4),
                        call.integers(5));
  const Array y(DType::Float32, call.sizes);
  const int64_t places = patches.places();
  for (int64_t plane = 0; plane < x.size(0) * outputs; ++plane)
    std::fill_n(y.data<float>() + plane * places, places,
                bias ? bias.floats()[plane % outputs] : 0);
  if (y.numel() == 0 || weight.numel() == 0) return {y};
  const int64_t each = outputs / groups;
  in_parts(x.size(0) * groups, (1 << 20) / (weight.numel() / groups * places),
           [&](int64_t first, int64_t count) {
             std::vector<float> buffer;
             for (int64_t part = first; part < first + count; ++part) {
               convolve(patches, x.data<float>() + part * weight.size(1) * patches.plane(),
                        rows_of(matrix_of(weight), part % groups * each, each),
                        {y.data<float>() + part * each * places, each, places, places}, buffer);
             }
           });
  return {y};
}

/// The first largest element of a window, or its last NaN.
std::pair<float, int64_t> largest_in(const Patches& at, const float* plane, int64_t place) {
  std::pair<float, int64_t> best{-INFINITY, -1};
  const int64_t top = place / at.result[1] * at.stride[0] - at.padding[0];
  const int64_t left = place % at.result[1] * at.stride[1] - at.padding[1];
  for (int64_t down = 0, y = top; down < at.kernel[0]; ++down, y += at.dilation[0]) {
    for (int64_t across = 0, x = left; across < at.kernel[1]; ++across, x += at.dilation[1]) {
      if (y < 0 || y >= at.input[0] || x < 0 || x >= at.input[1]) continue;
      const float value = plane[y * at.input[1] + x];
      const bool wins = (value > best.first) | (value != value) | (best.second < 0);
      best = {wins ? value : best.first, wins ? y * at.input[1] + x : best.second};
    }
  }
  return best;
}

Arrays max_pool(const KernelCall& call) {
  const Array x = call.tensor(0);
  const Patches patches(x.sizes(), call.sizes, call.integers(1), call.integers(2), call.integers(3),
                        call.integers(4));
  const Array y(DType::Float32, call.sizes);
  const Array indices(DType::Int64, call.sizes);
  const int64_t planes = count_of(x.sizes(), 0, x.rank() - 2);
  require_fit(y.numel() == planes * patches.places());
  for (int64_t plane = 0, i = 0; plane < planes; ++plane) {
    for (int64_t place = 0; place < patches.places(); ++place, ++i) {
      std::tie(y.floats()[i], indices.data<int64_t>()[i]) =
          largest_in(patches, x.data<float>() + plane * patches.plane(), place);
    }
  }
  return {y, indices};
}

}  // namespace

void add_fast_layer_kernels(Kernels& kernels) {
  kernels.insert({{"aten::matmul", matmul},
                  {"aten::linear", linear},
                  {"aten::convolution", convolution},
                  {"aten::max_pool2d_with_indices", max_pool}});
}

}  // namespace pt2c
