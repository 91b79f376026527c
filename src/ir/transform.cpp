#include "ir/transform.h"

#include <algorithm>
#include <cstring>

#include "archive/storage.h"
#include "base/element.h"
#include "base/halves.h"
#include "base/ids.h"

namespace pt2c {
namespace {

using Buffer = std::vector<std::byte>;

/// Chunks need not be aligned.
template <typename From, typename To, typename Function>
void map_elements(const std::byte* from, std::byte* to, size_t count, Function function) {
  for (size_t i = 0; i < count; ++i) {
    From element;
    std::memcpy(&element, from + i * sizeof(From), sizeof(From));
    const To result = function(element);
    std::memcpy(to + i * sizeof(To), &result, sizeof(To));
  }
}

void run(const Scale& scale, DType /*from*/, Bytes chunk, uint64_t first, Buffer& result) {
  result.resize(chunk.size());
  const size_t count = chunk.size() / sizeof(float);
  const auto length = static_cast<size_t>(scale.run);
  for (size_t at = 0; at < count;) {
    const size_t row = (first + at) / length;
    const size_t end = std::min<uint64_t>(count, (row + 1) * length - first);
    const float factor = (*scale.factors)[row % scale.factors->size()];
    map_elements<float, float>(&chunk[at * sizeof(float)], &result[at * sizeof(float)], end - at,
                               [factor](float x) { return x * factor; });
    at = end;
  }
}

void run(const Cast& cast, DType from, Bytes chunk, uint64_t /*first*/, Buffer& result) {
  const auto old_width = static_cast<size_t>(info(from).bytes);
  const auto new_width = static_cast<size_t>(info(cast.to).bytes);
  const size_t count = chunk.size() / old_width;
  result.resize(count * new_width);
  if (from == DType::BFloat16 && cast.to == DType::Float32)
    return map_elements<uint16_t, float>(chunk.data(), result.data(), count, from_bfloat16);
  if (from == DType::Float16 && cast.to == DType::Float32)
    return map_elements<uint16_t, float>(chunk.data(), result.data(), count, from_float16);
  for (size_t i = 0; i < count; ++i)
    store_element(cast.to, load_element(from, &chunk[i * old_width]), &result[i * new_width]);
}

void run(FlipSign /*flip*/, DType /*from*/, Bytes chunk, uint64_t /*first*/, Buffer& result) {
  result.resize(chunk.size());
  std::transform(chunk.begin(), chunk.end(), result.begin(),
                 [](std::byte code) { return code ^ std::byte{0x80}; });
}

}  // namespace

uint64_t Transform::fingerprint() const {
  const uint64_t kind = hash_combine(action.index(), static_cast<uint64_t>(from));
  if (const auto* cast = std::get_if<Cast>(&action))
    return hash_combine(kind, static_cast<uint64_t>(cast->to));
  const auto* scale = std::get_if<Scale>(&action);
  if (scale == nullptr) return kind;
  return hash_combine(hash_combine(kind, static_cast<uint64_t>(scale->run)),
                      crc32_of(std::as_bytes(std::span(*scale->factors))));
}

void Transform::apply(Bytes chunk, uint64_t first, Buffer& result) const {
  std::visit([&](const auto& each) { run(each, from, chunk, first, result); }, action);
}

}  // namespace pt2c
