// Norms with running statistics: batch and instance norm.

#include "ops/nn/moments.h"
#include "ops/ops.h"

namespace pt2c {
namespace {

struct Normalised {
  Tensor y;
  /// The batch's own statistics, which are empty in inference.
  Tensor mean;
  Tensor inverse_deviation;
  /// The new values of whichever running statistics there are.
  Tensors running;
};

MaybeTensor per_channel(MaybeTensor vector, Tensor x) {
  return vector ? along(cast(*vector, compute_type(x.dtype())), 1, x.rank()) : vector;
}

Tensor nothing(DType dtype) { return full({0}, 0, dtype); }

Tensors present(MaybeTensor first, MaybeTensor second) {
  Tensors given;
  for (const MaybeTensor& each : {first, second}) {
    if (each) given.push_back(*each);
  }
  return given;
}

Tensors by_running_statistics(Tensor x, MaybeTensor weight, MaybeTensor bias, Tensor running_mean,
                              Tensor running_variance, double /*momentum*/, double eps) {
  const Moments moments{*per_channel(running_mean, x), *per_channel(running_variance, x)};
  return {rescale(x, moments.mean, moments.inverse_deviation(eps), per_channel(weight, x),
                  per_channel(bias, x)),
          nothing(x.dtype()), nothing(x.dtype())};
}

/// Moves `running` toward `observed`, which has a row for each instance or one for the batch.
Tensor blend(Tensor running, Tensor observed, double momentum) {
  const Tensor latest = mean(reshape(observed, {observed.size(0), running.numel()}), {0});
  return cast(latest * momentum + cast(running, latest.dtype()) * (1 - momentum), running.dtype());
}

Normalised by_own_statistics(Tensor x, const Ints& axes, MaybeTensor weight, MaybeTensor bias,
                             MaybeTensor running_mean, MaybeTensor running_variance,
                             double momentum, double eps) {
  const Moments moments = moments_of(x, axes);
  Tensor inverse = moments.inverse_deviation(eps);
  if (eps == 0) inverse = where(moments.variance == 0, 0, inverse);
  // A mean that is refined by what is left of `x` makes NaN of an infinity.
  const Tensor total = sum(cast(x, moments.mean.dtype()), axes, true);
  const Tensor centre = where(isnan(moments.mean), total, moments.mean);
  Normalised out{rescale(x, moments.mean, inverse, per_channel(weight, x), per_channel(bias, x)),
                 flatten(cast(centre, x.dtype())),
                 flatten(cast(inverse, x.dtype())),
                 {}};
  const auto update = [&](MaybeTensor running, Tensor observed) {
    if (!running) return;
    out.running.push_back(x.numel().is(0) ? *running : blend(*running, observed, momentum));
  };
  const Dim count = reduced_count(x, axes);
  update(running_mean, centre);
  update(running_variance, moments.variance * count / (count - 1));
  return out;
}

Normalised batch_norm(Tensor x, MaybeTensor weight, MaybeTensor bias, MaybeTensor mean,
                      MaybeTensor variance, bool training, double momentum, double eps) {
  // PyTorch lets an empty input have any shape.
  if (x.numel().is(0)) return {x, nothing(x.dtype()), nothing(x.dtype()), present(mean, variance)};
  if (training) {
    Ints axes = axis_range(0, x.rank());
    std::erase(axes, 1);
    return by_own_statistics(x, axes, weight, bias, mean, variance, momentum, eps);
  }
  require(mean && variance, "inference needs running statistics");
  const Tensors results = call_many("aten::_native_batch_norm_legit_no_training",
                                    {x, weight, bias, mean, variance, momentum, eps});
  return {results[0], results[1], results[2], {*mean, *variance}};
}

Normalised instance_norm(Tensor x, MaybeTensor weight, MaybeTensor bias, MaybeTensor mean,
                         MaybeTensor variance, bool use_input_stats, double momentum, double eps) {
  if (!use_input_stats) return batch_norm(x, weight, bias, mean, variance, false, momentum, eps);
  return by_own_statistics(x, axis_range(2, x.rank()), weight, bias, mean, variance, momentum, eps);
}

// ATen's spellings differ in how much they return.

Tensors only_output(const Normalised& out) { return {out.y}; }

Tensors with_saved(const Normalised& out) { return {out.y, out.mean, out.inverse_deviation}; }

Tensors with_reserve(const Normalised& out) {
  return {out.y, out.mean, out.inverse_deviation, nothing(DType::UInt8)};
}

/// The last result names the kernel that ran, and 0 is PyTorch's own.
Tensors with_kernel_index(const Normalised& out) {
  Tensors results = with_reserve(out);
  results.emplace_back(0);
  return results;
}

Tensors then_running(Tensors results, const Normalised& out) {
  results.insert(results.end(), out.running.begin(), out.running.end());
  return results;
}

/// `functional_op` returns what `op` does, and then the new running statistics.
void add_spelling(RuleSet& rules, std::string_view op, std::string_view functional_op,
                  decltype(&batch_norm) norm, Tensors (*results)(const Normalised&)) {
  for (const bool is_functional : {false, true}) {
    rules.add(
        is_functional ? functional_op : op,
        [=](Tensor x, MaybeTensor weight, MaybeTensor bias, MaybeTensor mean, MaybeTensor variance,
            bool training, double momentum, double eps, std::optional<bool> /*cudnn_enabled*/) {
          const Normalised out = norm(x, weight, bias, mean, variance, training, momentum, eps);
          return is_functional ? then_running(results(out), out) : results(out);
        });
  }
}

Tensors without_running(Tensor x, MaybeTensor weight, MaybeTensor bias, bool training,
                        double momentum, double eps) {
  return with_saved(batch_norm(x, weight, bias, {}, {}, training, momentum, eps));
}

Tensors no_update(Tensor x, MaybeTensor weight, MaybeTensor bias, Tensor mean, Tensor variance,
                  double momentum, double eps) {
  return with_reserve(batch_norm(x, weight, bias, mean, variance, false, momentum, eps));
}

Tensors with_update(Tensor x, MaybeTensor weight, MaybeTensor bias, Tensor mean, Tensor variance,
                    double momentum, double eps) {
  const Normalised out = batch_norm(x, weight, bias, mean, variance, true, momentum, eps);
  return then_running(with_reserve(out), out);
}

}  // namespace

void add_batch_norm_rules(RuleSet& rules) {
  rules.add("aten::_native_batch_norm_legit_no_training", by_running_statistics);
  add_spelling(rules, "aten::batch_norm", "pt2c::batch_norm_functional", batch_norm, only_output);
  add_spelling(rules, "aten::native_batch_norm", "pt2c::native_batch_norm_functional", batch_norm,
               with_saved);
  add_spelling(rules, "aten::_batch_norm_impl_index", "pt2c::_batch_norm_impl_index_functional",
               batch_norm, with_kernel_index);
  add_spelling(rules, "aten::instance_norm", "pt2c::instance_norm_functional", instance_norm,
               only_output);
  rules.alias("aten::_native_batch_norm_legit_functional", "pt2c::native_batch_norm_functional");
  rules.add("aten::_native_batch_norm_legit.no_stats", without_running);
  rules.add("aten::_batch_norm_no_update", no_update);
  rules.add("aten::_batch_norm_with_update_functional", with_update);
}

}  // namespace pt2c
