#include "lowering/shared_state.h"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>

namespace pt2c {
namespace {

/// The bytes of its storage that a weight spans.
struct Place {
  size_t input;
  uint64_t begin;
  uint64_t end;
  bool is_used;
};

/// Notes for each of one storage's places a used one that overlaps it, if there is any.
void find_sharers(std::vector<Place>& places, std::vector<std::optional<size_t>>& sharer_of) {
  std::stable_sort(places.begin(), places.end(),
                   [](const Place& a, const Place& b) { return a.begin < b.begin; });
  const Place* furthest = nullptr;
  for (const Place& place : places) {
    if (furthest != nullptr && place.begin < furthest->end)
      sharer_of[place.input] = furthest->input;
    if (place.is_used && (furthest == nullptr || furthest->end < place.end)) furthest = &place;
  }
  const Place* next = nullptr;
  for (auto place = places.rbegin(); place != places.rend(); ++place) {
    if (next != nullptr && next->begin < place->end) sharer_of[place->input] = next->input;
    if (place->is_used) next = &*place;
  }
}

}  // namespace

std::vector<Finding> refuse_shared_state(const std::vector<Input>& inputs, const Graph& graph,
                                         const std::vector<bool>& is_written) {
  const auto is_state = [&](const Input& input) {
    return input.is_weight() && is_written[input.value.value().index];
  };
  if (std::none_of(inputs.begin(), inputs.end(), is_state)) return {};

  const std::vector<uint32_t> uses = graph.use_counts();
  std::unordered_map<const Storage*, std::vector<Place>> places;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const ValueId id = inputs[i].value.value();
    const Constant* weight = graph.constant_of(id);
    if (weight == nullptr || weight->numel() == 0) continue;
    const ByteRange extent = weight->extent();
    places[weight->storage.get()].push_back({i, extent.offset, extent.end(), uses[id.index] > 0});
  }
  std::vector<std::optional<size_t>> sharer_of(inputs.size());
  for (auto& [storage, in_storage] : places) find_sharers(in_storage, sharer_of);

  std::vector<Finding> findings;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const std::optional<size_t> sharer = sharer_of[i];
    if (!sharer || !is_state(inputs[i])) continue;
    findings.push_back({kUnprovedAliasing,
                        fmt::format("{} is written in place, and shares memory with {}",
                                    inputs[i].name, inputs[*sharer].name),
                        nullptr,
                        {},
                        "give each of them its own storage with .clone()"});
  }
  return findings;
}

}  // namespace pt2c
