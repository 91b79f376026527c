// Norms of vectors, and the distances that they give.

#include "ops/ops.h"
#include "ops/reduce/axes.h"

namespace pt2c {
namespace {

Tensor sum_of_powers(Tensor x, double order, const Ints& axes, bool keep_axes) {
  const Tensor base = order == 2 && !is_complex(x.dtype()) ? x : abs(x);
  if (order == 1) return sum(base, axes, keep_axes);
  return sum(order == 2 ? base * base : pow(base, order), axes, keep_axes);
}

Tensor norm_of_order(Tensor x, double order, const Ints& axes, bool keep_axes) {
  if (order == 0) return sum(cast(x != 0, real_dtype(x.dtype())), axes, keep_axes);
  if (reduced_count(x, axes).is(1)) return sum(abs(x), axes, keep_axes);
  if (std::isinf(order)) {
    if (x.numel().is(0)) return sum(abs(x), axes, keep_axes);
    return (order > 0 ? amax : amin)(abs(x), axes, keep_axes);
  }
  const Tensor total = sum_of_powers(x, order, axes, keep_axes);
  if (order == 1) return total;
  return order == 2 ? sqrt(total) : pow(total, 1 / order);
}

/// The rule that applies `formula` in the dtype asked for, with halves widened.
auto rule_for(Tensor (*formula)(Tensor, double, const Ints&, bool)) {
  return [formula](Tensor x, double order, const MaybeAxes& dim, bool keep, MaybeDType dtype) {
    x = cast(x, dtype);
    require(!is_integer_or_bool(x.dtype()), "a norm needs floating-point numbers");
    const Tensor y = formula(cast(x, compute_type(x.dtype())), order, reduced_axes(x, dim), keep);
    return cast(y, real_dtype(x.dtype()));
  };
}

/// Goes through the operator, for which a target may have a rule.
Tensor norm(Tensor x, std::optional<double> order, const MaybeAxes& dim = {}, bool keep = false,
            MaybeDType dtype = {}) {
  return call("aten::linalg_vector_norm", {x, order.value_or(2), dim, keep, dtype});
}

Tensor renorm(Tensor x, double order, int64_t axis, Scalar limit) {
  const Tensor length = norm(x, order, other_axes(x, {axis}), true);
  return x * where(length > limit, limit / (length + 1e-7), 1);
}

Tensor cosine_similarity(Tensor a, Tensor b, int64_t axis, double eps) {
  const Shape shape = broadcast_shape({a, b});
  const auto unit = [&](Tensor x) {
    x = expand(x, shape);
    return x / maximum(norm(x, 2, Ints{axis}, true), eps);
  };
  return sum(unit(a) * unit(b), {axis});
}

Tensor pairwise_distance(Tensor a, Tensor b, double order, double eps, bool keep_axis) {
  return norm(a - b + eps, order, Ints{-1}, keep_axis);
}

Tensor euclidean_by_product(Tensor a, Tensor b) {
  const Tensor lengths = sum(a * a, {-1}, true) + unsqueeze(sum(b * b, {-1}), -2);
  return sqrt(maximum(lengths - matmul(a * 2, transpose(b, -1, -2)), 0));
}

/// The norm of each row, in which the distance kernels treat NaN in a way of their own.
Tensor distance(Tensor difference, double order) {
  if (order == 0) return sum(minimum(ceil(abs(difference)), 1), {-1});
  return norm(difference, order, Ints{-1});
}

Tensor cdist(Tensor a, Tensor b, double order, std::optional<int64_t> mode) {
  // Beyond this many points PyTorch too gives up some accuracy to save memory.
  constexpr int64_t kFewPoints = 25;
  const bool are_many = surely(a.size(-2) > kFewPoints || b.size(-2) > kFewPoints);
  if (order == 2 && (mode == 1 || (mode != 2 && are_many))) return euclidean_by_product(a, b);
  const Tensor difference = unsqueeze(a, -2) - unsqueeze(b, -3);
  return distance(std::isinf(order) ? where(isnan(difference), 0, difference) : difference, order);
}

Tensor pdist(Tensor x, double order) {
  const Dim n = x.size(0);
  const Tensor pair = cast(iota(n * (n - 1) / 2), DType::Float64);
  // Row i starts at pair i * (2n - i - 1) / 2: solve that for i.
  const Tensor middle = n - 0.5;
  const Tensor row = floor(middle - sqrt(middle * middle - pair * 2 - 1));
  const Tensor column = pair - row * (middle * 2 - row) / 2 + row + 1;
  return distance(
      index_select(x, 0, cast(row, DType::Int64)) - index_select(x, 0, cast(column, DType::Int64)),
      order);
}

}  // namespace

void add_norm_rules(RuleSet& rules) {
  using Order = std::optional<double>;
  rules.add("aten::linalg_vector_norm", rule_for(norm_of_order)).also_complex();
  rules.add("aten::linalg__powsum", rule_for(sum_of_powers)).also_complex();
  for (const std::string_view op : {"aten::norm.Scalar", "aten::norm.ScalarOpt_dtype"}) {
    rules
        .add(op, [](Tensor x, Order order,
                    MaybeDType dtype) { return norm(x, order, {}, false, dtype); })
        .also_complex();
  }
  for (const std::string_view op : {"aten::norm.ScalarOpt_dim", "aten::norm.ScalarOpt_dim_dtype"})
    rules.add(op, norm).also_complex();
  rules
      .add("aten::frobenius_norm.dim",
           [](Tensor x, const Ints& dim, bool keep) { return norm(x, 2, dim, keep); })
      .also_complex();
  rules.add("aten::renorm", renorm, Promote::Halves).also_complex();
  rules.add("aten::dist", [](Tensor a, Tensor b, double order) { return norm(a - b, order); })
      .also_complex();
  rules.add("aten::cosine_similarity", cosine_similarity, Promote::OpMath);
  rules.add("aten::pairwise_distance", pairwise_distance).also_complex();
  rules.add("aten::_euclidean_dist", euclidean_by_product, Promote::Halves);
  for (const std::string_view op : {"aten::cdist", "aten::_cdist_forward"})
    rules.add(op, cdist, Promote::Halves);
  for (const std::string_view op : {"aten::pdist", "aten::_pdist_forward"})
    rules.add(op, pdist, Promote::Halves);
}

}  // namespace pt2c
