#include "quant/family.h"

#include <array>

namespace pt2c::quant {
namespace {

struct Row {
  std::string_view stems;
  Family family;
};

constexpr std::array kFamilies{
    Row{"quantize_per_tensor quantize_per_channel", Family::Quantize},
    Row{"dequantize_per_tensor dequantize_per_channel", Family::Dequantize},
    Row{"view reshape _unsafe_view flatten unflatten ravel squeeze unsqueeze", Family::Reshape},
    Row{"clone _clone_dim_order contiguous alias detach lift_fresh", Family::Copy},
    Row{"permute transpose t swapaxes swapdims movedim moveaxis", Family::Permute},
    Row{"relu relu6 hardtanh sigmoid tanh", Family::Activation},
};

}  // namespace

std::string_view stem_of(const Operator& op) {
  if (!op.has_schema() || !is_one_of(op.domain(), "aten dim_order_ops quantized_decomposed")) {
    return {};
  }
  std::string_view stem = after(op.base_name(), "::");
  for (const std::string_view suffix : {"_", "_copy"}) {
    if (stem.ends_with(suffix)) stem.remove_suffix(suffix.size());
  }
  return stem;
}

Family family_of(const Operator& op) {
  const Row* row = row_for(stem_of(op), kFamilies);
  // `view.dtype` reinterprets bits, and ATen's own quantize makes tensors of another kind.
  if (row == nullptr || op.overload() == "dtype") return Family::Other;
  return is_qdq(row->family) && op.domain() == "aten" ? Family::Other : row->family;
}

}  // namespace pt2c::quant
