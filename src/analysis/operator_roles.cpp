#include "analysis/operator_roles.h"

#include <unordered_map>

#include "base/text.h"

namespace pt2c {
namespace {

constexpr std::pair<Role, std::string_view> kRoles[] = {
    {Role::Picks,
     "adaptive_max_pool2d alias amax amin cat chunk clone contiguous detach dropout embedding "
     "expand expand_as flatten flip gather index index_select masked_fill max_pool1d max_pool2d "
     "max_pool2d_with_indices max_pool3d max_pool3d_with_indices maximum minimum narrow number "
     "permute pixel_shuffle repeat reshape roll select slice slice_scatter split split_with_sizes "
     "squeeze stack t transpose unbind unflatten unsqueeze upsample_nearest2d view where"},
    {Role::Arithmetic,
     "_adaptive_avg_pool2d _to_copy abs adaptive_avg_pool1d adaptive_avg_pool2d add avg_pool1d "
     "avg_pool2d avg_pool3d clamp clamp_max clamp_min constant_pad_nd copy cumsum hardtanh "
     "index_put mean mul neg pad relu relu6 rsub scatter scatter_add square sub sum to type_as "
     "upsample_bilinear2d"},
    {Role::Divides, "div linalg_vector_norm pow reciprocal rsqrt sqrt true_divide"},
    {Role::Logarithm, "log log10 log1p log2"},
    {Role::Activation,
     "_native_batch_norm_legit_no_training _prelu_kernel batch_norm celu elu gelu glu hardswish "
     "leaky_relu mish prelu rotary selu silu softplus"},
    {Role::Normalises,
     "_softmax cos erf group_norm hardsigmoid instance_norm layer_norm native_group_norm "
     "native_layer_norm rms_norm sigmoid sigmoid_or_nan sin softmax tanh"},
    {Role::Layer,
     "addmm baddbmm bmm conv1d conv2d conv3d conv_transpose1d conv_transpose2d conv_transpose3d "
     "convolution einsum grouped_linear linear matmul mm scaled_dot_product_attention"},
    {Role::Jumps,
     "ceil fix floor floor_divide fmod frac heaviside nan_to_num remainder round sgn sign trunc"},
    {Role::Ignores,
     "_assert_tensor_metadata argmax argmin argsort empty_like full_like has_nan isnan measure "
     "new_full new_ones new_zeros ones_like quantize_per_channel quantize_per_tensor sym_numel "
     "sym_size symbol zeros_like"},
};

}  // namespace

Role role_of(const Operator& op) {
  static const auto kByName = [] {
    std::unordered_map<std::string_view, Role> roles;
    for (const auto& [role, names] : kRoles) {
      for (const std::string_view name : split(names, ' ')) roles.emplace(name, role);
    }
    return roles;
  }();
  if (!is_one_of(op.domain(), "aten pt2c quantized_decomposed")) return Role::Unknown;
  std::string_view name = after(op.base_name(), "::");
  if (name.ends_with('_')) name.remove_suffix(1);
  const auto found = kByName.find(name);
  return found == kByName.end() ? Role::Unknown : found->second;
}

}  // namespace pt2c
