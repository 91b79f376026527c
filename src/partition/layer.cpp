#include "partition/layer.h"

#include <algorithm>

namespace pt2c::npu {

const Shape& Layer::shape(ValueId id) const {
  static const Shape kNone;
  return id ? index_.graph().type_of(id).shape : kNone;
}

Dim Layer::size(ValueId id, int64_t axis) const {
  const auto count = static_cast<int64_t>(rank(id));
  if (axis < 0) axis += count;
  return axis >= 0 && axis < count ? shape(id)[axis] : Dim(1);
}

const quant::Quantization* Layer::quantization(ValueId id) const {
  return id ? held_[id.index] : nullptr;
}

void Layer::require_at_most(std::string_view what, Dim value, Dim most, std::string_view help) {
  if (surely(value <= most)) return;
  require(false, help, "its {}, {}, {} above {}", what, to_string(value),
          surely(value > most) ? "is" : "may be", to_string(most));
}

void Layer::require_quantized(std::string_view what, ValueId id, DTypeSet dtypes) {
  if (const quant::Quantization* found = quantization(id)) {
    if (dtypes.contains(found->dtype)) return;
    require(false, "choose a dtype that the NPU has in the quantiser's configuration",
            "its {} is quantised to {}, and not to {}", what, to_string(found->dtype),
            join(dtypes.members(), " or ", [](DType dtype) { return to_string(dtype); }));
    return;
  }
  const bool is_result = id == result();
  const std::span<const NodeId> users = index_.users(id);
  const bool is_quantized_for_some = std::any_of(users.begin(), users.end(), [&](NodeId user) {
    return index_.family(user) == quant::Family::Quantize;
  });
  require(static_cast<bool>(id) && !index_.graph().is_number(id),
          "make it a buffer, so that it is quantised too", "its {} is a Python number", what);
  require(!quant::is_qdq(index_.family(is_result ? index_.sole_user(id) : index_.producer(id))),
          "calibrate the model, so that the parameters are constants",
          "the quantisation of its {} is not known until run time", what);
  require(!is_result || !is_quantized_for_some, "let all its users share one quantisation",
          "its result goes to a quantize and elsewhere too");
  require(false, "have the quantiser annotate this operator, or replace it by one that it does",
          "its {} is not quantised", what);
}

void Layer::require_static(std::string_view what, ValueId id) {
  require(index_.is_effectively_static(id), "make it a parameter or a buffer that does not change",
          "its {} is computed at run time", what);
}

void Layer::require_shared_quantization(ValueId operand) {
  const quant::Quantization* from = quantization(operand);
  const quant::Quantization* to = quantization(result());
  if (from == nullptr || to == nullptr || from->has_grid_of(*to)) return;
  require(false, "give both the same quantisation, with a SharedQuantizationSpec",
          "its input ({}) and its result ({}) are quantised differently", to_string(*from),
          to_string(*to));
}

}  // namespace pt2c::npu
