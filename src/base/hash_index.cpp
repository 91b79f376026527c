#include "base/hash_index.h"

#include <utility>

#include "base/ids.h"

namespace pt2c {

uint32_t HashIndex::tag_of(size_t hash) {
  return static_cast<uint32_t>(uint64_t{hash_combine(0, hash)} >> 32) | 1;
}

void HashIndex::add(size_t hash, size_t position) {
  // At most half full, so that a search soon meets a free slot.
  if (2 * ++count_ > slots_.size()) {
    for (const Slot slot : std::exchange(slots_, std::vector<Slot>(2 * slots_.size()))) {
      if (slot.tag != kFree) place(slot);
    }
  }
  place({tag_of(hash), static_cast<uint32_t>(position)});
}

void HashIndex::place(Slot slot) {
  size_t at = home_of(slot.tag);
  while (slots_[at].tag != kFree) at = after(at);
  slots_[at] = slot;
}

}  // namespace pt2c
