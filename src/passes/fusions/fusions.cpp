#include "passes/fusions/fusions.h"

namespace pt2c {

const Fusions& weight_fusions() {
  static const Fusions kFusions{add_batch_norm_fusions, add_grouped_fusions};
  return kFusions;
}

const Fusions& canonical_fusions() {
  static const Fusions kFusions{
      add_attention_fusions,  add_batch_norm_fusions, add_channel_scale_fusions,
      add_gelu_fusions,       add_grouped_fusions,    add_linear_fusions,
      add_nan_search_fusions, add_quantizers_fusions, add_rms_norm_fusions,
      add_rotary_fusions,     add_weight_norm_fusions};
  return kFusions;
}

const Fusions& kernel_fusions() {
  static const Fusions kFusions{add_activation_fusions, add_quantized_fusions};
  return kFusions;
}

bool is_kept_whole(std::string_view op) {
  Dispatcher& dispatcher = Dispatcher::current();
  return dispatcher.target().walk.keeps_whole(dispatcher.context().operator_named(op));
}

}  // namespace pt2c
