// A batch norm in inference, after a convolution.

#include "passes/fusions/channel_scale.h"
#include "passes/fusions/fusions.h"

namespace pt2c {

void add_batch_norm_fusions(Fusions& fusions) {
  const Pattern convolution = Pattern::call("aten::convolution");
  const Pattern norm = Pattern::call("aten::_native_batch_norm_legit_no_training", {convolution});
  fusions.add(norm, [=](const Found& found) -> std::optional<Tensors> {
    const calls::BatchNorm given{found.root().args};
    const int64_t channels = fixed(found[convolution].size(1), "the number of channels");
    PerChannel scales = per_channel(given.weight, channels, 1);
    PerChannel shifts = per_channel(given.bias, channels, 0);
    const PerChannel mean = per_channel(given.mean, channels, NAN);
    const PerChannel variance = per_channel(given.variance, channels, NAN);
    const double eps = fixed_value(tensor_of(given.eps), "`eps`");
    for (size_t i = 0; i < scales.size(); ++i) {
      scales[i] /= std::sqrt(variance[i] + eps);
      shifts[i] -= mean[i] * scales[i];
    }
    const Tensor no_statistic = full({0}, 0, DType::Float32);
    return Tensors{with_channels_scaled(found, convolution, scales, shifts), no_statistic,
                   no_statistic};
  });
}

}  // namespace pt2c
