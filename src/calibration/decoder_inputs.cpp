#include "calibration/decoder_inputs.h"

#include "analysis/decoder.h"
#include "base/text.h"

namespace pt2c {
namespace {

bool is_cache(const Type& type) {
  return type.shape.size() == 4 && is_floating(type.dtype) &&
         type.shape[Decoder::kHeadAxis].is_static() && type.shape.back().is_static();
}

}  // namespace

bool follows_from_tokens(const Program& program, const Input& input, bool has_first_input) {
  const Type& tokens = program.graph.type_of(given_inputs(program)[0]->value.value());
  const Type& type = program.graph.type_of(input.value.value());
  if (!has_first_input || tokens.shape.size() != 2 || !is_integer(tokens.dtype)) return false;
  const bool is_named = is_one_of(input.name, "attention_mask position_ids cache_position");
  return (is_named && (type.shape.size() == 1 || type.shape.size() == 2)) ||
         (is_cache(type) && (contains(input.name, "past") || contains(input.name, "cache")));
}

void add_decoder_inputs(const Program& program, Arrays& inputs) {
  const std::vector<const Input*> given = given_inputs(program);
  for (size_t i = 1; i < inputs.size(); ++i) {
    if (inputs[i]) continue;
    const Type& type = program.graph.type_of(given[i]->value.value());
    const int64_t batch = inputs[0].size(0);
    const int64_t length = inputs[0].size(1);
    const auto size_or = [&](size_t axis, int64_t dynamic) {
      return type.shape[axis].static_value().value_or(dynamic);
    };
    if (is_cache(type)) {
      inputs[i] = Array::filled(
          type.dtype,
          {size_or(0, batch), size_or(1, 0), size_or(Decoder::kTokenAxis, 0), size_or(3, 0)}, {});
      continue;
    }
    const Array row(type.dtype, {size_or(type.shape.size() - 1, length)});
    const bool is_mask = given[i]->name == "attention_mask";
    for (int64_t k = 0; k < row.numel(); ++k)
      row.set(k, Element::of_integer(!is_mask ? k : k < length ? 1 : 0));
    inputs[i] = type.shape.size() == 1 ? row : row.expanded({size_or(0, batch), row.numel()});
  }
}

}  // namespace pt2c
