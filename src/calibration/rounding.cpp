#include "calibration/rounding.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/parallel.h"
#include "calibration/layer_inputs.h"

namespace pt2c {
namespace {

using Floats = std::vector<float>;

std::span<float> row_of(Matrix x, int64_t row) {
  return {x.data + row * x.stride, static_cast<size_t>(x.columns)};
}

float nearest(float x, float scale, const Grid& grid) {
  constexpr float kRounder = 0x1.8p23F;
  const float steps =
      std::min(std::max(x / scale, static_cast<float>(grid.low)), static_cast<float>(grid.high));
  return (steps + kRounder - kRounder) * scale;
}

int64_t group_count(int64_t length, const Grid& grid) {
  return (length + grid.group - 1) / grid.group;
}

/// `importance` is padded to whole groups.
void choose_scales(Matrix weights, int64_t first_row, const Grid& grid, const Floats& importance,
                   Matrix scales) {
  Floats padded(importance.size());
  for (int64_t row = 0; row < weights.rows; ++row) {
    std::ranges::copy(row_of(weights, row), padded.begin());
    for (int64_t group = 0; group < scales.columns; ++group) {
      row_of(scales, row)[group] =
          grid.scale(first_row + row, std::span(padded).subspan(group * grid.group, grid.group),
                     &importance[group * grid.group]);
    }
  }
}

Floats column_means(Matrix x) {
  std::vector<double> sums(x.columns);
  for (int64_t row = 0; row < x.rows; ++row)
    std::ranges::transform(sums, row_of(x, row), sums.begin(), std::plus());
  Floats means;
  for (const double sum : sums)
    means.push_back(static_cast<float>(sum / static_cast<double>(x.rows)));
  return means;
}

/// What is known of the inputs to one group of a layer. Its matrices have their columns in `order`.
class Moments {
 public:
  Moments(Array exact, Array quantized, bool is_centred)
      : inputs_(std::move(quantized)), errors_(std::move(exact)), order_(inputs_.size(1)) {
    const Matrix inputs = matrix_of(inputs_);
    const Matrix errors = matrix_of(errors_);
    for (int64_t row = 0; row < inputs.rows; ++row) {
      const auto [z, error] = std::pair(row_of(inputs, row), row_of(errors, row));
      std::ranges::transform(error, z, error.begin(), std::minus());
      // A row that a mask has left with nothing is NaN.
      if (std::ranges::count_if(error, [](float x) { return !(std::fabs(x) < 1e15F); }) == 0)
        continue;
      std::ranges::fill(z, 0.0F);
      std::ranges::fill(error, 0.0F);
    }
    input_means = is_centred ? column_means(inputs) : Floats(inputs.columns);
    error_means = is_centred ? column_means(errors) : Floats(inputs.columns);
    powers.resize(inputs.columns);
    for (int64_t row = 0; row < inputs.rows; ++row) {
      const auto [z, error] = std::pair(row_of(inputs, row), row_of(errors, row));
      std::ranges::transform(z, input_means, z.begin(), std::minus());
      std::ranges::transform(error, error_means, error.begin(), std::minus());
      std::ranges::transform(powers, z, powers.begin(),
                             [](float sum, float x) { return sum + x * x; });
    }
    // The last is rounded first, when most are left to make up for it.
    std::iota(order_.begin(), order_.end(), 0);
    std::ranges::stable_sort(order_, {}, [&](int64_t column) { return powers[column]; });
    sort_columns(inputs);
    sort_columns(errors);
    factor_ = damped_factor();
  }

  void sort_columns(Matrix x) const {
    Floats copy(x.columns);
    for (int64_t row = 0; row < x.rows; ++row) {
      const std::span<float> values = row_of(x, row);
      std::ranges::copy(values, copy.begin());
      for (int64_t i = 0; i < x.columns; ++i) values[i] = copy[order_[i]];
    }
  }

  /// Moves W by `W (X - Z)ᵀ Z (ZᵀZ + damping)⁻¹`.
  void regress(Matrix weights) const {
    // All of it would fit the samples better, and other inputs worse.
    constexpr float kTrusted = 0.5F;
    const Array missing = zeros({weights.rows, inputs_.size(0)});
    const Array change = zeros({weights.rows, weights.columns});
    add_product(matrix_of(missing), weights, matrix_of(errors_), Transposed::Right);
    add_product(matrix_of(change), matrix_of(missing), matrix_of(inputs_), Transposed::Neither,
                kTrusted);
    arithmetic().divide(matrix_of(change), matrix_of(factor_));
    std::ranges::transform(change.floats(), std::span(weights.data, change.floats().size()),
                           weights.data, std::plus());
  }

  /// With `ZᵀZ = L Lᵀ` and E the rounding errors, the loss is `|E L|`. Its column j depends only on
  /// those of E from j on. `scales` is `[groups, rows]`, and the result `[columns, rows]`.
  Array rounded(const Array& weights, const Array& scales, const Grid& grid) const {
    constexpr int64_t kBlock = 64;
    const Array result = weights.permuted({1, 0}).cloned();
    const Array errors = zeros(result.sizes());
    const Matrix factor = matrix_of(factor_);
    for (int64_t end = factor.rows; end > 0; end -= kBlock) {
      const int64_t begin = std::max<int64_t>(end - kBlock, 0);
      const Array owed = zeros({end - begin, result.size(1)});
      add_product(matrix_of(owed),
                  columns_of(rows_of(factor, end, factor.rows - end), begin, end - begin),
                  rows_of(matrix_of(errors), end, factor.rows - end), Transposed::Left);
      for (int64_t j = end - 1; j >= begin; --j) {
        const std::span<float> values = row_of(matrix_of(result), j);
        const float* steps = row_of(matrix_of(scales), order_[j] / grid.group).data();
        const float* debt = row_of(matrix_of(owed), j - begin).data();
        float* error = row_of(matrix_of(errors), j).data();
        const float* links = row_of(factor, j).data();
        for (size_t i = 0; i < values.size(); ++i) {
          const float value = nearest(values[i] + debt[i] / links[j], steps[i], grid);
          error[i] = std::exchange(values[i], value) - value;
        }
        for (int64_t k = begin; k < j; ++k) {
          float* later = row_of(matrix_of(owed), k - begin).data();
          std::transform(later, later + values.size(), error, later,
                         [link = links[k]](float sum, float x) { return sum + link * x; });
        }
      }
    }
    return result;
  }

  /// The mean square of each row's result, summed over the rows. A few places tell.
  double power_of(Matrix weights) const {
    const int64_t step = (inputs_.size(0) + 127) / 128;
    Matrix some = rows_of(matrix_of(inputs_), 0, inputs_.size(0) / step);
    some.stride *= step;
    const Array results = zeros({weights.rows, some.rows});
    add_product(matrix_of(results), weights, some, Transposed::Right);
    const std::span<float> all = results.floats();
    return std::inner_product(all.begin(), all.end(), all.begin(), 0.0) /
           static_cast<double>(some.rows);
  }

  int64_t column_at(int64_t place) const { return order_[place]; }

  /// In the layer's own order.
  Floats input_means, error_means, powers;

 private:
  /// The fewer places there are for each column, the less their moments are to be trusted.
  Array damped_factor() const {
    const int64_t length = inputs_.size(1);
    const double mean =
        std::accumulate(powers.begin(), powers.end(), 1e-20) / static_cast<double>(length);
    double damping =
        (0.01 + 0.5 * static_cast<double>(length) / static_cast<double>(inputs_.size(0))) * mean;
    for (;; damping *= 10) {
      const Array gram = gram_matrix(matrix_of(inputs_));
      for (int64_t i = 0; i < length; ++i)
        gram.floats()[i * length + i] += static_cast<float>(damping);
      if (arithmetic().factor(matrix_of(gram)) || damping > 1e6 * mean) return gram;
    }
  }

  Array inputs_;
  Array errors_;
  Ints order_;
  Array factor_;
};

Floats importance_by(const Floats& powers, const Grid& grid) {
  const float mean =
      std::accumulate(powers.begin(), powers.end(), 1e-20F) / static_cast<float>(powers.size());
  Floats importance(group_count(std::ssize(powers), grid) * grid.group, 1);
  std::ranges::transform(powers, importance.begin(),
                         [=](float power) { return power / mean + 0.1F; });
  return importance;
}

/// Rounds some rows of `weight`, which share nothing with the others but the moments.
std::pair<double, double> round_rows(Matrix weights, int64_t first, const Moments& moments,
                                     const Grid& grid, RoundedLayer& layer) {
  const Ints sizes{weights.rows, weights.columns};
  const Array wanted = Array::of({weights.data, static_cast<size_t>(count_of(sizes))}, sizes);
  const auto put_back = [&](Matrix sorted) {
    for (int64_t row = 0; row < weights.rows; ++row) {
      for (int64_t i = 0; i < weights.columns; ++i)
        row_of(weights, row)[moments.column_at(i)] = row_of(sorted, row)[i];
    }
  };
  const auto add_to_bias = [&](const Floats& means, float sign) {
    for (int64_t row = 0; row < weights.rows; ++row) {
      layer.bias_change[first + row] +=
          sign * static_cast<float>(std::inner_product(means.begin(), means.end(),
                                                       row_of(weights, row).begin(), 0.0));
    }
  };
  add_to_bias(moments.input_means, 1);
  add_to_bias(moments.error_means, 1);
  moments.sort_columns(matrix_of(wanted));
  const double signal = moments.power_of(matrix_of(wanted));
  moments.regress(matrix_of(wanted));
  put_back(matrix_of(wanted));
  const Array scales(DType::Float32, {weights.rows, layer.scales.size(1)});
  choose_scales(weights, first, grid, importance_by(moments.powers, grid), matrix_of(scales));
  std::ranges::copy(scales.floats(), row_of(matrix_of(layer.scales), first).data());
  const Array rounded = moments.rounded(wanted, scales.permuted({1, 0}), grid).permuted({1, 0});
  put_back(matrix_of(rounded));
  add_to_bias(moments.input_means, -1);
  std::ranges::transform(wanted.floats(), rounded.floats(), wanted.data<float>(), std::minus());
  return {signal, moments.power_of(matrix_of(wanted))};
}

RoundedLayer empty_result(Matrix weights, const Grid& grid) {
  return {Array(DType::Float32, {weights.rows, group_count(weights.columns, grid)}),
          Floats(weights.rows)};
}

}  // namespace

RoundedLayer round_to_nearest(const Array& weight, const Grid& grid, Floats importance) {
  const Matrix weights = matrix_of(weight);
  RoundedLayer layer = empty_result(weights, grid);
  const Matrix scales = matrix_of(layer.scales);
  importance.resize(scales.columns * grid.group, 1);
  std::vector<std::pair<float, float>> sums(weights.rows);
  in_parts(weights.rows, 1 + (1 << 16) / weights.columns, [&](int64_t first, int64_t count) {
    choose_scales(rows_of(weights, first, count), first, grid, importance,
                  rows_of(scales, first, count));
    for (int64_t row = first; row < first + count; ++row) {
      for (int64_t i = 0; float& x : row_of(weights, row)) {
        const float given =
            std::exchange(x, nearest(x, row_of(scales, row)[i++ / grid.group], grid));
        sums[row].first += given * given;
        sums[row].second += (given - x) * (given - x);
      }
    }
  });
  for (const auto& [signal, noise] : sums) {
    layer.signal += signal;
    layer.noise += noise;
  }
  return layer;
}

RoundedLayer round_against(const Node& node, const Array& weight, const Grid& grid,
                           const Arrays& exact_inputs, const Arrays& quantized_inputs,
                           bool corrects_bias) {
  const LayerInputs inputs(node, weight, exact_inputs);
  // Where a size depends on the data, the two models may not have the same places.
  const bool do_align =
      std::ranges::equal(exact_inputs, std::span(quantized_inputs).first(exact_inputs.size()), {},
                         &Array::sizes, &Array::sizes);
  if (inputs.count() < 2) return round_to_nearest(weight, grid, {});
  const Matrix weights = matrix_of(weight);
  RoundedLayer layer = empty_result(weights, grid);
  const int64_t rows = weights.rows / inputs.groups();
  const int64_t band = std::clamp<int64_t>((rows + 1) / 2, 16, 256);
  const int64_t bands = (rows + band - 1) / band;
  std::vector<std::pair<double, double>> sums(inputs.groups() * bands);
  run_in_parallel(inputs.groups(), SIZE_MAX, [&](size_t index) {
    const auto group = static_cast<int64_t>(index);
    Array both[2];
    run_in_parallel(2, 2, [&](size_t side) {
      both[side] = inputs.rows(side == 1 && do_align ? quantized_inputs : exact_inputs, group);
    });
    const Moments moments(std::move(both[0]), std::move(both[1]), corrects_bias);
    run_in_parallel(bands, SIZE_MAX, [&](size_t part) {
      const int64_t start = static_cast<int64_t>(part) * band;
      const int64_t first = group * rows + start;
      sums[group * bands + part] = round_rows(rows_of(weights, first, std::min(band, rows - start)),
                                              first, moments, grid, layer);
    });
  });
  for (const auto& [signal, noise] : sums) {
    layer.signal += signal;
    layer.noise += noise;
  }
  return layer;
}

}  // namespace pt2c
