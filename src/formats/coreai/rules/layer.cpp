// Products, convolutions, pools and resizing.

#include <algorithm>

#include "formats/coreai/op.h"
#include "ops/vision/pool.h"
#include "ops/vision/resize.h"

namespace pt2c::coreai {
namespace {

using Sizes = const Shape&;

Tensor product_of(Tensor a, Tensor b) {
  const DType dtype = product_dtype(a.dtype());
  const Shape& shape = result_types()[0].shape;
  if (const Shape batch(shape.begin(), shape.end() - 2); may_broadcast_to_nothing(batch)) {
    for (Tensor* x : {&a, &b}) {
      Shape whole = batch;
      whole.insert(whole.end(), {x->size(-2), x->size(-1)});
      *x = expand(*x, whole);
    }
  }
  const bool has_one_batch =
      same(sizes_between(a, 0, a.rank() - 2), sizes_between(b, 0, b.rank() - 2));
  Op op(has_one_batch ? "batch_matmul" : "broadcasting_batch_matmul",
        {cast(a, dtype), cast(b, dtype)});
  return cast(unless_empty(a.size(-1), op.result(), 0), a.dtype());
}

/// The runtime would copy a matrix for each item of the batch.
Tensor multiply_matrices(Tensor a, Tensor b) {
  // The kernel crashes where integers overflow.
  if (is_integer(a.dtype()) && info(a.dtype()).bytes > 2)
    return cast(sum(unsqueeze(a, -1) * unsqueeze(b, -3), {-2}), a.dtype());
  if (a.rank() <= 2 || b.rank() != 2) return product_of(a, b);
  return reshape(matmul(flatten(a, 0, -2), b), result_types()[0].shape);
}

Tensor unsigned_vector(Sizes sizes) { return vector_of(sizes, DType::UInt32); }

/// The kernels pad nothing themselves.
Tensor padded(Tensor x, const Windows& windows, Tensor filler) {
  Shape amounts;
  int64_t axis = x.rank() - std::ssize(windows);
  for (const Window& window : windows) {
    const Dim after = window.ceil_mode ? window.end_padding(x.size(axis)) : window.padding;
    amounts.insert(amounts.begin(), {window.padding, after});
    ++axis;
  }
  return call("aten::constant_pad_nd", {x, amounts, filler});
}

Shape after(int64_t first, Shape sizes) {
  sizes.insert(sizes.begin(), first);
  return sizes;
}

MaybeTensor convolution(Tensor x, Tensor weight, MaybeTensor bias, Sizes stride, Sizes padding,
                        Sizes dilation, bool transposed, Sizes output_padding, Dim groups) {
  if (weight.numel().is(0) || x.rank() > 5) return {};
  if (x.rank() == 3) {
    return squeeze(
        call("aten::convolution",
             {unsqueeze(x, 2), unsqueeze(weight, 2), bias, after(1, stride), after(0, padding),
              after(1, dilation), transposed, after(0, output_padding), groups}),
        2);
  }
  const DType given = x.dtype();
  const DType dtype = product_dtype(given);
  const Tensor count = axis_operand(fixed(groups, "the number of groups"), DType::UInt32);
  Tensors parameters{unsigned_vector(stride), unsigned_vector(dilation), count};
  if (transposed) {
    parameters = {parameters[0], unsigned_vector(padding), parameters[1],
                  unsigned_vector(output_padding), count};
  } else {
    x = padded(x, windows_of(stride.size(), {1}, stride, padding), 0);
  }
  const std::string name =
      std::string(transposed ? "conv_transpose" : "conv") + (x.rank() == 4 ? "2d" : "3d");
  return if_any(x.size(0), [&] {
    const Tensor y = Op(name, {cast(x, dtype), cast(weight, dtype)}, parameters).result();
    return cast(bias ? y + along(cast(*bias, dtype), 1, y.rank()) : y, given);
  });
}

/// `kind` is `max` or `sum`.
Tensor pool(const std::string& kind, Tensor x, Windows windows, Tensor filler) {
  if (x.rank() == std::ssize(windows) + 1)
    return squeeze(pool(kind, unsqueeze(x, 0), windows, filler), 0);
  if (windows.size() == 1)
    return squeeze(pool(kind, unsqueeze(x, 2), {Window{1}, windows[0]}, filler), 2);
  Tensors parameters;
  for (const auto field : {&Window::kernel, &Window::stride, &Window::dilation})
    parameters.push_back(unsigned_vector(each(windows, field)));
  if (kind == "max") parameters.push_back(flag_operand(false));
  const std::string name = kind + (windows.size() == 2 ? "_pool_2d" : "_pool_3d");
  return Op(name, {padded(x, windows, filler)}, parameters).shaped(slid_shape(x, windows));
}

template <size_t kRank>
Tensor max_pool(Tensor x, Sizes kernel, Sizes stride, Sizes padding, Sizes dilation,
                bool ceil_mode) {
  return pool("max", x, windows_of(kRank, kernel, stride, padding, dilation, ceil_mode),
              is_floating(x.dtype()) ? Tensor(-INFINITY) : Tensor(integer_min(x.dtype())));
}

/// The indices cost nothing unless they are used.
template <size_t kRank>
Tensors max_pool_with_indices(Tensor x, Sizes kernel, Sizes stride, Sizes padding, Sizes dilation,
                              bool ceil_mode) {
  return {max_pool<kRank>(x, kernel, stride, padding, dilation, ceil_mode),
          max_of_windows(x, windows_of(kRank, kernel, stride, padding, dilation, ceil_mode))[1]};
}

template <size_t kRank>
Tensor avg_pool(Tensor x, Sizes kernel, Sizes stride, Sizes padding, bool ceil_mode,
                bool counts_padding, std::optional<int64_t> divisor) {
  const Windows windows = windows_of(kRank, kernel, stride, padding, {1}, ceil_mode);
  return pool("sum", x, windows, 0) /
         (divisor ? Tensor(*divisor) : window_sizes(x, windows, counts_padding));
}

/// The kernel reads at `(place + 0.5 - offset) / scale - 0.5`.
MaybeTensor resize(Tensor x, const Resizing& resizing) {
  const bool is_nearest = resizing.is_nearest();
  if (!kFloatsUpTo32.contains(x.dtype()) || x.numel().is(0)) return {};
  std::vector<double> scales{1, 1};
  std::vector<double> offsets{0, 0};
  for (const ResizedAxis& axis : resizing.axes) {
    const std::optional<Ints> sizes = static_sizes({axis.from, axis.to});
    if (!sizes) return {};
    const double corners = resizing.align_corners ? 1 : 0;
    const double from = static_cast<double>(sizes->front()) - corners;
    const double to = static_cast<double>(sizes->back()) - corners;
    if (from == 0 || to == 0 || (axis.scale && corners == 0 && *axis.scale != to / from)) return {};
    // It takes the nearest element, and PyTorch the one before. They agree at a power of two.
    if (is_nearest && (to < from || to / from != std::exp2(std::ilogb(to / from)))) return {};
    scales.push_back(to / from);
    offsets.push_back(corners * (1 - to / from) / 2);
  }
  const Shape shape = with_last_sizes(x, resizing.sizes());
  Op op("interpolate", {x},
        {vector_of(shape), constant(scales, {x.rank()}, DType::Float32),
         constant(offsets, {x.rank()}, DType::Float32)});
  return op.with(is_nearest ? "nearest_neighbor" : "linear").shaped(shape);
}

MaybeTensor softmax(Tensor x, int64_t axis, bool half_to_float) {
  if (x.rank() == 0 || x.numel().is(0)) return {};
  // The optimiser folds this to wrong values.
  if (x.dtype() == DType::Float64 && facts_of(x).is_fixed) return {};
  const DType dtype = half_to_float ? DType::Float32 : x.dtype();
  Op op("softmax", {cast(x, product_dtype(dtype))}, {axis_operand(x.wrap(axis))});
  return if_any(x.numel(), [&] { return cast(op.like(x), dtype); });
}

}  // namespace

void add_layer_rules(RuleSet& rules) {
  rules.add("aten::matmul", multiply_matrices);
  rules.add("aten::convolution", convolution).only(kFloats);
  rules.add("aten::_softmax", softmax);
  rules.add("aten::max_pool1d", max_pool<1>);
  rules.add("aten::max_pool2d", max_pool<2>);
  rules.add("aten::max_pool3d", max_pool<3>);
  rules.add("aten::max_pool2d_with_indices", max_pool_with_indices<2>);
  rules.add("aten::max_pool3d_with_indices", max_pool_with_indices<3>);
  rules.add("aten::avg_pool1d", avg_pool<1>, Promote::Halves).only(kFloats);
  rules.add("aten::avg_pool2d", avg_pool<2>, Promote::Halves).only(kFloats);
  rules.add("aten::avg_pool3d", avg_pool<3>, Promote::Halves).only(kFloats);
  add_for_every_resizing(rules, resize, /*with_antialiasing=*/false, /*with_cubic=*/false);
}

}  // namespace pt2c::coreai
