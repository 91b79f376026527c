// Reductions into bins and segments.

#include "ops/ops.h"
#include "ops/reduce/axes.h"
#include "ops/reduce/order.h"

namespace pt2c {
namespace {

using MaybeRange = std::optional<std::vector<double>>;

/// The total weight in each of `count` bins. What falls in bin `count` is dropped.
Tensor tally(Tensor bins, Dim count, MaybeTensor weights, DType dtype) {
  const Tensor amounts = weights ? cast(flatten(*weights), dtype) : full(bins.shape(), 1, dtype);
  return narrow(call("aten::scatter_add", {full({count + 1}, 0, dtype), 0, bins, amounts}), 0, 0,
                count);
}

Tensor bincount(Tensor x, MaybeTensor weights, Dim fewest) {
  const Tensor bins = cast(x, DType::Int64);
  const Dim count = to_size(amax(cat({bins + 1, full({1}, fewest, DType::Int64)}, 0), {0}));
  if (!weights || x.numel().is(0)) return tally(bins, count, {}, DType::Int64);
  return tally(bins, count, weights,
               weights->dtype() == DType::Float32 ? DType::Float32 : DType::Float64);
}

struct Range {
  Tensor low;
  Tensor high;
};

Range range_of(Tensor vector) { return {amin(vector, {0}), amax(vector, {0})}; }

Range range_between(Scalar low, Scalar high, DType dtype) {
  return {cast(low, dtype), cast(high, dtype)};
}

Range widened_if_empty(Range range, double margin) {
  const Tensor is_empty = range.low == range.high;
  return {where(is_empty, range.low - margin, range.low),
          where(is_empty, range.high + margin, range.high)};
}

Tensor histc(Tensor x, int64_t count, double low, double high) {
  require(count > 0, "`bins` must be positive");
  x = flatten(x);
  if (x.numel().is(0)) return full({count}, 0, x.dtype());
  const Range range =
      widened_if_empty(low == high ? range_of(x) : range_between(low, high, x.dtype()), 1);
  const Tensor is_inside = (x >= range.low) & (x <= range.high);
  // Each step's rounding decides the bin. A runtime may skip it between half operators, but not
  // that of a cast.
  const auto rounded = [&](Tensor y) { return cast(cast(y, x.dtype()), compute_type(x.dtype())); };
  const Tensor offset = rounded(rounded(x) - rounded(range.low));
  const Tensor width = rounded(rounded(range.high) - rounded(range.low));
  const Tensor place = where(is_inside, rounded(rounded(offset * rounded(count)) / width), 0);
  const Tensor bins = where(is_inside, minimum(cast(place, DType::Int64), count - 1), count);
  return tally(bins, count, {}, x.dtype());
}

/// `points` has a row for each point and a column for each of `edges`.
Tensor histogram_of(Tensor points, const Tensors& edges, MaybeTensor weights, bool density) {
  Shape shape;
  Tensor bins = full({points.size(0)}, 0, DType::Int64);
  Tensor is_inside = full({}, true, DType::Bool);
  for (const Tensor edge : edges) {
    const Tensor x = select(points, 1, shape.size());
    shape.push_back(edge.size(0) - 1);
    // The last bin includes its right edge.
    bins = bins * shape.back() + minimum(insertion_points(edge, x, true), shape.back()) - 1;
    is_inside = is_inside & (x >= select(edge, 0, 0)) & (x <= select(edge, 0, -1));
  }
  const Dim count = product(shape);
  const Tensor totals = tally(where(is_inside, bins, count), count, weights, points.dtype());
  if (!density) return reshape(totals, shape);
  Tensor shares = reshape(totals / sum(totals, {0}), shape);
  for (const int64_t axis : axis_range(0, shares.rank()))
    shares =
        shares / along(call("aten::diff", {edges[static_cast<size_t>(axis)]}), axis, shares.rank());
  return shares;
}

Tensor even_edges(Tensor points, size_t column, Dim count, const MaybeRange& given) {
  const Tensor x = select(points, 1, column);
  Range range = x.numel().is(0) ? range_between(0, 1, x.dtype()) : range_of(x);
  if (given) {
    require(given->size() > 2 * column + 1, "`range` needs two numbers for each coordinate");
    range = range_between((*given)[2 * column], (*given)[2 * column + 1], x.dtype());
  }
  range = widened_if_empty(range, 0.5);
  return call("aten::linspace.Tensor_Tensor", {range.low, range.high, count + 1, x.dtype()});
}

/// `bins` is a count or a tensor of edges, either for every coordinate or in a list.
Tensors histogramdd(Tensor x, const Arg& bins, const MaybeRange& range, MaybeTensor weights,
                    bool density) {
  const Tensor points = flatten(x, 0, -2);
  const auto width = static_cast<size_t>(fixed(x.size(-1), "the number of coordinates"));
  Tensors results;
  for (const Arg& each : bins.is(Arg::Kind::List) ? bins.items() : Args(width, bins)) {
    results.push_back(each.value()
                          ? Tensor(each.value())
                          : even_edges(points, results.size(), fixed(each.dim(), "`bins`"), range));
  }
  results.insert(results.begin(), histogram_of(points, results, weights, density));
  return results;
}

Tensors histogram(Tensor x, const Arg& bins, const MaybeRange& range, MaybeTensor weights,
                  bool density) {
  return histogramdd(reshape(x, {x.numel(), 1}), bins, range, weights, density);
}

Tensor segment_reduce(Tensor x, std::string_view kind, MaybeTensor lengths, MaybeTensor indices,
                      MaybeTensor offsets, int64_t axis, bool /*unsafe*/, MaybeTensor initial) {
  require(!indices && (lengths || offsets), "segments need lengths or offsets");
  axis = x.wrap(axis);
  const Tensor bounds =
      offsets ? *offsets
              : cumsum(cat({full(resized(*lengths, -1, 1), 0, DType::Int64), *lengths}, -1), -1);
  const auto like_x = [&](Tensor y) {
    while (y.rank() < x.rank()) y = unsqueeze(y, -1);
    return y;
  };
  // Elements before the first segment and after the last get a segment of their own.
  const Tensor position = expand(iota(x.size(axis)), sizes_between(x, 0, axis + 1));
  const Tensor segment = expand(like_x(insertion_points(bounds, position, true)), x.shape());
  const Dim count = bounds.size(-1) - 1;
  const auto reduced = [&](std::string_view how, double neutral) {
    const Tensor start = full(resized(x, axis, count + 2), initial.value_or(neutral), x.dtype());
    return narrow(call("aten::scatter_reduce.two", {start, axis, segment, x, how}), axis, 1, count);
  };
  if (kind == "max" || kind == "amax") return reduced("amax", -INFINITY);
  if (kind == "min" || kind == "amin") return reduced("amin", INFINITY);
  if (kind != "mean") return reduced(kind, kind == "prod" ? 1 : 0);
  const Tensor sizes = like_x(call("aten::diff", {bounds}));
  return reduced("sum", 0) / (initial ? maximum(sizes, 1) : sizes);
}

}  // namespace

void add_histogram_rules(RuleSet& rules) {
  rules.add("aten::bincount", bincount);
  rules.add("aten::histc", histc);
  rules.add("aten::histogram.bin_ct", histogram);
  rules.add("aten::histogram.bins_tensor",
            [](Tensor x, const Arg& edges, MaybeTensor weights, bool density) {
              return histogram(x, edges, {}, weights, density);
            });
  for (const std::string_view op :
       {"aten::histogramdd", "aten::histogramdd.int_bins", "aten::histogramdd.TensorList_bins"})
    rules.add(op, histogramdd);
  rules.add("aten::segment_reduce", segment_reduce, Promote::Halves);
}

}  // namespace pt2c
