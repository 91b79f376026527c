// Variance, covariance and correlation.

#include "ops/ops.h"
#include "ops/reduce/axes.h"

namespace pt2c {
namespace {

/// By way of a tensor, because the range of `count` leaves out an input with no elements.
Scalar degrees_of_freedom(Dim count, Scalar correction) {
  const Scalar spare = count - correction;
  return item(maximum(cast(spare, spare.dtype()), 0));
}

/// PyTorch updates a running mean, which an infinity turns into NaN unless it comes last.
Tensor as_running_mean(Tensor center, Tensor x, const Ints& axes) {
  const Tensor zeros = slice(as_rows(x, axes), -1, {}, -1) * 0;
  return center + reshape(sum(zeros, {-1}), center.shape());
}

/// What an operator of the `var` family returns.
struct Moments {
  bool takes_root;
  bool with_mean;

  Tensors operator()(Tensor x, const MaybeAxes& dim, Scalar correction, bool keep_axes) const {
    const Ints axes = reduced_axes(x, dim);
    const Tensor center = mean(x, axes, true);
    const Tensor deviation = is_complex(x.dtype()) ? abs(x - center) : x - center;
    const Tensor squares = deviation * deviation;
    const Tensor variance = is_exactly(correction, 0)
                                ? mean(squares, axes, keep_axes)
                                : sum(squares, axes, keep_axes) /
                                      degrees_of_freedom(reduced_count(x, axes), correction);
    Tensors results{takes_root ? sqrt(variance) : variance};
    // Not `center`, which a target may refine in a way that makes a NaN of an infinity.
    if (with_mean)
      results.push_back(as_running_mean(sum(x, axes, keep_axes) / reduced_count(x, axes), x, axes));
    return results;
  }
};

void add_overloads(RuleSet& rules, std::string_view of_all, std::string_view with_dim,
                   std::string_view with_correction, Moments moments) {
  const auto add = [&](std::string_view op, auto rule) {
    rules.add(op, rule, Promote::Halves).also_complex();
  };
  add(of_all,
      [moments](Tensor x, bool unbiased) { return moments(x, {}, unbiased ? 1 : 0, false); });
  add(with_dim, [moments](Tensor x, const MaybeAxes& dim, bool unbiased, bool keep) {
    return moments(x, dim, unbiased ? 1 : 0, keep);
  });
  add(with_correction,
      [moments](Tensor x, const MaybeAxes& dim, MaybeTensor correction, bool keep) {
        return moments(x, dim, correction.value_or(1), keep);
      });
}

/// Each row of `x` is a variable, and each column an observation.
Tensor cov(Tensor x, int64_t correction, MaybeTensor frequencies, MaybeTensor reliabilities) {
  if (x.rank() < 2) x = unsqueeze(flatten(x), 0);
  MaybeTensor weights = frequencies ? frequencies : reliabilities;
  if (frequencies && reliabilities) weights = *frequencies * *reliabilities;
  const auto weighted = [&](Tensor y) { return weights ? y * *weights : y; };
  const auto total_of = [](Tensor y) { return sum(for_summing(y), reduced_axes(y, {})); };
  const Tensor total = weights ? total_of(*weights) : full({}, x.size(1), DType::Int64);
  const Tensor lost = reliabilities && correction != 0
                          ? total_of(weighted(*reliabilities)) * correction / total
                          : Tensor(correction);
  const Tensor centered = x - sum(for_summing(weighted(x)), {1}, true) / total;
  const Tensor products = matmul(centered, transpose(weighted(centered), 0, 1));
  const Tensor covariance = products / maximum(total - lost, 0);
  return x.size(0).is(1) ? reshape(covariance, {}) : covariance;
}

Tensor corrcoef(Tensor x) {
  const Tensor covariance = cov(x, 1, {}, {});
  if (covariance.rank() == 0) return covariance / covariance;
  const Tensor spread = sqrt(call("aten::diagonal", {covariance}));
  return clamp_between(covariance / unsqueeze(spread, 1) / spread, -1, 1);
}

}  // namespace

void add_moments_rules(RuleSet& rules) {
  add_overloads(rules, "aten::var", "aten::var.dim", "aten::var.correction", {false, false});
  add_overloads(rules, "aten::std", "aten::std.dim", "aten::std.correction", {true, false});
  add_overloads(rules, "aten::var_mean", "aten::var_mean.dim", "aten::var_mean.correction",
                {false, true});
  add_overloads(rules, "aten::std_mean", "aten::std_mean.dim", "aten::std_mean.correction",
                {true, true});
  rules.add("aten::cov", cov, Promote::Halves);
  rules.add("aten::corrcoef", corrcoef, Promote::Halves);
}

}  // namespace pt2c
