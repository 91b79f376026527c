// Reference kernels that combine or order the elements along axes.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "kernels/kernel.h"
#include "kernels/scalar_functions.h"

namespace pt2c {
namespace {

/// Each row goes to one element by `combine`, a pointwise primitive. An empty one gives `neutral`.
Arrays reduce(std::string_view combine, std::optional<int64_t> neutral, const KernelCall& call) {
  const bool has_one_axis = call.args[1].is(Arg::Kind::Int);
  const Ints axes = has_one_axis ? Ints{call.integer(1)} : call.integers(1);
  const Array rows = as_rows(call.tensor(0), axes);
  const Array y(call.dtype, reduced_sizes(call.tensor(0), axes, call.args[2].boolean()));
  const ScalarFunction function = scalar_functions().at(combine);
  const int64_t length = rows.size(1);
  require_fit(length > 0 || neutral || y.numel() == 0);
  for (int64_t row = 0; row < y.numel(); ++row) {
    Element total = length > 0 ? rows.at(row * length) : Element::of_integer(neutral.value_or(0));
    for (int64_t i = 1; i < length; ++i) total = function(total, rows.at(row * length + i)).value();
    const bool is_mean = call.op == "aten::mean.dim";
    y.set(row, is_mean ? Element::of_real(total.real / static_cast<double>(length)) : total);
  }
  return {y};
}

/// Undoes `as_rows(x, {axis})`, for rows of any length.
Array as_axis(const Array& rows, const Array& x, int64_t axis) {
  Ints sizes = x.sizes();
  const Ints parts{count_of(sizes, 0, axis), count_of(sizes, axis + 1), rows.size(1)};
  sizes[axis] = rows.size(1);
  return rows.reshaped(parts).permuted({0, 2, 1}).reshaped(sizes);
}

Arrays cumsum(const KernelCall& call) {
  const Array rows = as_rows(call.tensor(0), {call.integer(1)}).cloned();
  const ScalarFunction add = scalar_functions().at("aten::add.Tensor");
  Element total;
  for (int64_t i = 0; i < rows.numel(); ++i) {
    total = i % rows.size(1) == 0 ? rows.at(i) : add(total, rows.at(i)).value();
    rows.set(i, total);
  }
  return {as_axis(rows, call.tensor(0), call.integer(1))};
}

/// The first `count` of each row and their indices. Equal elements keep their order.
Arrays ranked(const Array& x, int64_t axis, int64_t count, bool descends, bool has_nan_first) {
  const Array rows = as_rows(x, {axis});
  const int64_t length = rows.size(1);
  require_fit(count >= 0 && count <= length);
  const Array values(x.dtype(), {rows.size(0), count});
  const Array indices(DType::Int64, values.sizes());
  std::vector<Element> keys(length);
  Ints order(length);
  const auto precedes = [&](int64_t i, int64_t j) {
    const auto [a, b] = std::pair(keys[i], keys[j]);
    if (std::isnan(a.real) != std::isnan(b.real)) return std::isnan(a.real) == has_nan_first;
    if (is_less(a, b) || is_less(b, a)) return is_less(a, b) != descends;
    return i < j;
  };
  for (int64_t row = 0; row < rows.size(0); ++row) {
    for (int64_t i = 0; i < length; ++i) keys[i] = rows.at(row * length + i);
    std::iota(order.begin(), order.end(), 0);
    std::partial_sort(order.begin(), order.begin() + count, order.end(), precedes);
    for (int64_t i = 0; i < count; ++i) {
      values.set(row * count + i, keys[order[i]]);
      indices.data<int64_t>()[row * count + i] = order[i];
    }
  }
  return {as_axis(values, x, axis), as_axis(indices, x, axis)};
}

Arrays find_extreme(bool is_largest, const KernelCall& call) {
  const Array x = call.tensor(0);
  const Array indices = ranked(x, call.integer(1), 1, is_largest, true)[1];
  return {indices.reshaped(reduced_sizes(x, {call.integer(1)}, call.args[2].boolean()))};
}

Arrays matmul(const KernelCall& call) {
  const auto [a, b] = std::pair(call.tensor(0), call.tensor(1));
  const MatrixPairs pairs(a, b);
  const Array y(call.dtype, pairs.sizes);
  const ScalarFunction add = scalar_functions().at("aten::add.Tensor");
  const ScalarFunction multiply = scalar_functions().at("aten::mul.Tensor");
  const Element zero = round_to(call.dtype, {});
  std::vector<Element> right(pairs.terms * pairs.columns);
  std::vector<Element> sums(pairs.columns);
  int64_t next = 0;
  for (const auto& [left_at, right_at] : pairs.offsets) {
    for (int64_t i = 0; i < std::ssize(right); ++i) right[i] = b.at(right_at + i);
    for (int64_t row = 0; row < pairs.rows; ++row) {
      std::ranges::fill(sums, zero);
      for (int64_t k = 0; k < pairs.terms; ++k) {
        const Element factor = a.at(left_at + row * pairs.terms + k);
        const Element* across = right.data() + k * pairs.columns;
        for (int64_t j = 0; j < pairs.columns; ++j) {
          zero.is_real ? void(sums[j].real += factor.real * across[j].real)
                       : void(sums[j] = add(sums[j], multiply(factor, across[j]).value()).value());
        }
      }
      for (const Element sum : sums) y.set(next++, sum);
    }
  }
  return {y};
}

}  // namespace

void add_reduction_kernels(Kernels& kernels) {
  kernels["aten::sum.dim_IntList"] = std::bind_front(reduce, "aten::add.Tensor", 0);
  kernels["aten::mean.dim"] = std::bind_front(reduce, "aten::add.Tensor", 0);
  kernels["aten::prod.dim_int"] = std::bind_front(reduce, "aten::mul.Tensor", 1);
  kernels["aten::any.dims"] = std::bind_front(reduce, "aten::logical_or", 0);
  kernels["aten::amax"] = std::bind_front(reduce, "aten::maximum", std::nullopt);
  kernels["aten::amin"] = std::bind_front(reduce, "aten::minimum", std::nullopt);
  kernels["aten::cumsum"] = cumsum;
  kernels["aten::argmax"] = std::bind_front(find_extreme, true);
  kernels["aten::argmin"] = std::bind_front(find_extreme, false);
  kernels["aten::matmul"] = matmul;
  kernels["aten::sort"] = [](const KernelCall& call) {
    const Array x = call.tensor(0);
    const bool descends = call.args[2].boolean();
    return ranked(x, call.integer(1), x.size(call.integer(1)), descends, descends);
  };
  kernels["aten::topk"] = [](const KernelCall& call) {
    const bool descends = call.args[3].boolean();
    return ranked(call.tensor(0), call.integer(2), call.integer(1), descends, descends);
  };
}

}  // namespace pt2c
