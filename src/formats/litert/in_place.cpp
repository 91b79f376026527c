#include "formats/litert/in_place.h"

#include "base/text.h"

namespace pt2c::litert {
namespace {

bool is_view(const EncodedOperator& op) { return is_one_of(op.builtin, "RESHAPE BITCAST"); }

bool may_overwrite(const EncodedOperator& op) {
  return is_one_of(op.builtin, "ADD SUB MUL DIV SOFTMAX DYNAMIC_UPDATE_SLICE");
}

struct Usage {
  const EncodedOperator* producer = nullptr;
  uint32_t readers = 0;
  bool may_be_overwritten = false;
  /// Whether a tensor between this one and the first in its memory has another reader.
  bool is_shared = false;
};

}  // namespace

// The order of the readers does not count, since a delegate changes it.
std::vector<size_t> views_at_risk(std::span<const EncodedOperator> operators, size_t tensor_count) {
  std::vector<Usage> usage(tensor_count);
  for (const EncodedOperator& op : operators) {
    for (const int32_t output : op.outputs) usage[output].producer = &op;
    for (const int32_t input : op.inputs) {
      if (input < 0) continue;
      ++usage[input].readers;
      usage[input].may_be_overwritten |= may_overwrite(op);
    }
  }
  std::vector<size_t> places;
  for (size_t i = 0; i < operators.size(); ++i) {
    if (!is_view(operators[i])) continue;
    const Usage& base = usage[operators[i].inputs[0]];
    Usage& view = usage[operators[i].outputs[0]];
    if (base.producer != nullptr && (is_view(*base.producer) || may_overwrite(*base.producer)))
      view.is_shared = base.is_shared || base.readers > 1;
    if (view.is_shared && view.readers == 1 && view.may_be_overwritten) places.push_back(i);
  }
  return places;
}

}  // namespace pt2c::litert
