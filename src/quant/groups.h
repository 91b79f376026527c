#pragma once

#include <cstdint>
#include <numeric>
#include <vector>

namespace pt2c::quant {

/// Disjoint sets of indices, each of which starts alone.
class Groups {
 public:
  explicit Groups(size_t count) : parents_(count) {
    std::iota(parents_.begin(), parents_.end(), uint32_t{0});
  }

  /// The same member for all of a group.
  uint32_t leader(uint32_t member) {
    while (parents_[member] != member) member = parents_[member] = parents_[parents_[member]];
    return member;
  }

  void join(uint32_t a, uint32_t b) {
    const uint32_t kept = leader(a);
    parents_[leader(b)] = kept;
  }

 private:
  std::vector<uint32_t> parents_;
};

}  // namespace pt2c::quant
