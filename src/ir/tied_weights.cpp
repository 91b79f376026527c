#include "ir/tied_weights.h"

#include <algorithm>
#include <unordered_map>

namespace pt2c {

std::vector<StoredWeight> stored_weights(const Program& program) {
  std::vector<StoredWeight> weights;
  std::unordered_multimap<size_t, StoredWeight> distinct;
  for (const Input& input : program.inputs) {
    const Constant* constant = program.graph.constant_of(input.value.value());
    if (constant == nullptr) continue;
    const size_t hash = constant->view_hash();
    const auto [first, last] = distinct.equal_range(hash);
    const auto same = std::find_if(first, last, [&](const auto& other) {
      return other.second.constant->is_same_view(*constant);
    });
    weights.push_back({&input, constant, same == last ? nullptr : same->second.input});
    if (same == last) distinct.emplace(hash, weights.back());
  }
  return weights;
}

}  // namespace pt2c
