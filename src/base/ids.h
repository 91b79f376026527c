#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>

namespace pt2c {

/// An index into one kind of table. Unlike a reference, it survives appends.
template <typename Tag>
struct Id {
  static constexpr uint32_t kNone = UINT32_MAX;

  constexpr Id() = default;
  constexpr explicit Id(size_t at) : index(static_cast<uint32_t>(at)) {}
  constexpr explicit operator bool() const { return index != kNone; }
  friend constexpr auto operator<=>(Id, Id) = default;

  uint32_t index = kNone;
};

using BlockId = Id<struct BlockTag>;
using ConstantId = Id<struct ConstantTag>;
using NodeId = Id<struct NodeTag>;
using OriginId = Id<struct OriginTag>;
using ValueId = Id<struct ValueTag>;

inline size_t hash_combine(size_t seed, size_t value) {
  return (seed ^ value) * 0x9e3779b97f4a7c15ULL + (seed >> 29);
}

}  // namespace pt2c
