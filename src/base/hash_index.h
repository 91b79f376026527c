#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace pt2c {

/// Finds things by their hash, in a list that the caller keeps. At 8 bytes an entry it stays in the
/// processor's cache for a graph's nodes or names, where std::unordered_map does not.
class HashIndex {
 public:
  /// A position added under `hash` for which `matches` holds, or null. It may be assigned to.
  template <typename Matches>
  uint32_t* find(size_t hash, Matches matches) {
    const uint32_t tag = tag_of(hash);
    for (size_t at = home_of(tag); slots_[at].tag != kFree; at = after(at)) {
      if (slots_[at].tag == tag && matches(slots_[at].position)) return &slots_[at].position;
    }
    return nullptr;
  }

  void add(size_t hash, size_t position);

 private:
  static constexpr uint32_t kFree = 0;
  struct Slot {
    uint32_t tag = kFree;
    uint32_t position = 0;
  };

  static uint32_t tag_of(size_t hash);
  size_t home_of(uint32_t tag) const { return uint64_t{tag} * slots_.size() >> 32; }
  size_t after(size_t at) const { return at + 1 == slots_.size() ? 0 : at + 1; }
  void place(Slot slot);

  std::vector<Slot> slots_ = std::vector<Slot>(16);
  size_t count_ = 0;
};

}  // namespace pt2c
