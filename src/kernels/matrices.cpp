#include "kernels/matrices.h"

#include <algorithm>

#include "base/parallel.h"

namespace pt2c {
namespace {

/// A thread takes as long to start as about a million multiply-accumulates do.
constexpr int64_t kLeastWork = 1 << 22;

}  // namespace

Matrix matrix_of(const Array& x) {
  const int64_t columns = count_of(x.sizes(), 1);
  return {x.data<float>(), x.size(0), columns, columns};
}

Matrix rows_of(Matrix x, int64_t first, int64_t count) {
  return {x.data + first * x.stride, count, x.columns, x.stride};
}

Matrix columns_of(Matrix x, int64_t first, int64_t count) {
  return {x.data + first, x.rows, count, x.stride};
}

Array zeros(Ints sizes) {
  const Array x(DType::Float32, std::move(sizes));
  std::ranges::fill(x.floats(), 0.0F);
  return x;
}

void in_parts(int64_t count, int64_t least, const std::function<void(int64_t, int64_t)>& job) {
  const int64_t parts =
      std::min(static_cast<int64_t>(free_threads()), count / std::max<int64_t>(least, 1));
  if (parts < 2) return job(0, count);
  run_in_parallel(parts, parts, [&](size_t index) {
    const auto part = static_cast<int64_t>(index);
    job(count * part / parts, count * (part + 1) / parts - count * part / parts);
  });
}

void add_product(Matrix sum, Matrix left, Matrix right, Transposed transposed, float factor) {
  const int64_t terms = transposed == Transposed::Left ? left.rows : left.columns;
  if (sum.rows == 0 || sum.columns == 0 || terms == 0) return;
  const auto add = arithmetic().add_product;
  if (sum.rows > sum.columns) {
    return in_parts(sum.rows, kLeastWork / (terms * sum.columns), [&](int64_t at, int64_t count) {
      const auto part = transposed == Transposed::Left ? columns_of : rows_of;
      add(rows_of(sum, at, count), part(left, at, count), right, transposed, factor);
    });
  }
  in_parts(sum.columns, kLeastWork / (terms * sum.rows), [&](int64_t at, int64_t count) {
    const auto part = transposed == Transposed::Right ? rows_of : columns_of;
    add(columns_of(sum, at, count), left, part(right, at, count), transposed, factor);
  });
}

Array gram_matrix(Matrix x) {
  const Array gram = zeros({x.columns, x.columns});
  const int64_t band = std::clamp<int64_t>(x.columns / 4, 64, 512);
  const int64_t bands = (x.columns + band - 1) / band;
  // The longest first, so that the cores end together.
  run_in_parallel(bands, x.rows * x.columns * band > kLeastWork ? bands : 1, [&](size_t job) {
    const int64_t first = (bands - 1 - static_cast<int64_t>(job)) * band;
    const int64_t count = std::min(band, x.columns - first);
    const Matrix rows = rows_of(matrix_of(gram), first, count);
    arithmetic().add_gram(columns_of(rows, first, count), columns_of(x, first, count));
    add_product(columns_of(rows, 0, first), columns_of(x, first, count), columns_of(x, 0, first),
                Transposed::Left);
  });
  return gram;
}

}  // namespace pt2c
