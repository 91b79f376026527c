// Grouped matrix products, as in a mixture of experts. Each expert is a linear layer of its own on
// a slice of the stored weight, so it is packed and quantised like any other, and never copied.

#include "ops/nn/experts.h"

#include "ir/builder.h"
#include "ops/core/check.h"
#include "ops/core/control.h"
#include "ops/ops.h"
#include "ops/quantized/grouped.h"

namespace pt2c {
namespace {

constexpr int64_t kMostGroups = 1 << 14;
/// How many ways a range of experts forks, where idle ones are jumped over.
constexpr int64_t kForks = 4;

/// `weights[expert]`, transposed as a linear layer takes it.
Tensor weight_of(Tensor weights, int64_t expert) {
  const Args* view = made_by("aten::permute", weights);
  const bool is_transposed = view != nullptr && (*view)[1] == Arg(Ints{0, 2, 1});
  const Tensor stored = is_transposed ? tensor_of((*view)[0]) : weights;
  std::optional<Constant> matrix;
  if (is_constant(stored)) matrix = constant_of(stored).sliced(0, expert, 1, 1);
  if (matrix) matrix = matrix->reshaped({matrix->sizes[1], matrix->sizes[2]});
  if (matrix && !is_transposed) matrix = matrix->permuted({1, 0});
  return matrix ? constant_like(stored, matrix) : transpose(select(weights, 0, expert), 0, 1);
}

struct Experts {
  Tensor rows;
  Tensor weights;
  /// The row at which each expert starts, and then the one at which the last ends.
  Tensor bounds;

  int64_t count() const { return bounds.size(0).constant_term() - 1; }
  Tensor apply(int64_t expert, Tensor x) const {
    return call("aten::linear", {x, weight_of(weights, expert)});
  }
  Tensor bound(int64_t expert) const { return select(bounds, 0, expert); }
  /// A count of rows, as a size whose range a memory plan can use.
  Dim as_size(Tensor length) const { return min(max(to_size(length), 0), rows.size(0)); }
  Tensor zeros(Dim length) const { return full({length, weights.size(2)}, 0, rows.dtype()); }

  /// Every expert runs, most of them on no rows.
  Tensor side_by_side() const {
    const Tensor ends =
        cat({narrow(bounds, 0, 1, count()), full({1}, rows.size(0), DType::Int64)}, 0);
    Types types;
    for (int64_t i = 0; i <= count(); ++i)
      types.push_back({rows.dtype(), {data_dependent_size(rows.size(0)), rows.size(1)}});
    Tensors parts = primitive_many(kSplitRows, {rows, ends - bounds}, types);
    for (const int64_t i : axis_range(0, count())) parts[i] = apply(i, parts[i]);
    parts.back() = zeros(parts.back().size(0));
    // The sum of their lengths is known, and need not be spelled out.
    return primitive("aten::cat", {parts, 0}, {rows.dtype(), {rows.size(0), weights.size(2)}});
  }

  /// The results of the experts from `first` up to `last`, of which only those with rows run.
  Tensor searched(int64_t first, int64_t last) const {
    const Tensor length = bound(last) - bound(first);
    const auto run = [&] {
      // Its range says that it is not empty, so a delegate takes the layer.
      const Dim size = max(as_size(length), 1);
      if (last - first == 1) return apply(first, narrow(rows, 0, to_size(bound(first)), size));
      const int64_t step = (last - first + kForks - 1) / kForks;
      Tensors parts;
      for (int64_t at = first; at < last; at += step)
        parts.push_back(searched(at, std::min(at + step, last)));
      return reshape(cat(parts, 0), {size, weights.size(2)});
    };
    return branch(
        length > 0, [&] { return Tensors{run()}; }, [&] { return Tensors{zeros(0)}; })[0];
  }

  /// Rows after the last group are zeros, where PyTorch leaves them uninitialised.
  Tensor product() const {
    if (Builder::current().skips_empty_calls()) return side_by_side();
    // The search would jump over groups that cancel out. Side by side, the split fails on them.
    check(all(narrow(bounds, 0, 0, count()) <= narrow(bounds, 0, 1, count()), {0}),
          "the offsets of grouped_mm do not decrease");
    const Tensor routed = searched(0, count());
    const Tensor rest = zeros(as_size(rows.size(0) - bound(count())));
    return reshape(cat({routed, rest}, 0), {rows.size(0), weights.size(2)});
  }
};

/// A product for each group. `ends` cuts into groups whichever axis stands in for a missing batch.
Tensor grouped_mm(Tensor a, Tensor b, MaybeTensor ends) {
  if (!ends) return matmul(a, b);
  require(a.rank() == 2 || b.rank() == 2, "offsets need a factor that is a single matrix");
  if (a.rank() == 3)
    return transpose(grouped_mm(transpose(b, 0, 1), transpose(a, 1, 2), ends), 0, 1);
  const int64_t groups = fixed(ends->size(0), "the number of groups");
  require(groups > 0 && groups <= kMostGroups, "it has no groups, or too many to unroll");
  const Tensor bounds = cat({constant({0}), cast(*ends, DType::Int64)}, 0);
  if (b.rank() == 3) {
    require(b.size(0).is(groups), "it has not one offset for each matrix");
    return Experts{a, b, bounds}.product();
  }
  Tensors products;
  for (const int64_t group : axis_range(0, groups)) {
    const Dim start = to_size(select(bounds, 0, group));
    const Dim length = min(max(to_size(select(bounds, 0, group + 1)) - start, 0), b.size(0));
    products.push_back(matmul(narrow(a, 1, start, length), narrow(b, 0, start, length)));
  }
  return stack(products, 0);
}

}  // namespace

void add_experts_rules(RuleSet& rules) {
  rules.add("aten::_grouped_mm", grouped_mm);
  rules.add("transformers::grouped_mm_fallback", grouped_mm);
}

}  // namespace pt2c
