#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace pt2c {

/// A bound on untrusted input, far above what real models need.
struct Limit {
  std::string_view what;
  uint64_t most;

  /// Throws an Error that names the limit if `amount` is past it.
  void enforce(uint64_t amount) const {
    if (amount > most) exceeded();
  }
  [[noreturn]] void exceeded() const;
};

inline constexpr Limit kJsonBytesLimit{"bytes of JSON", uint64_t{2} << 30};
inline constexpr Limit kNodeLimit{"nodes in a graph", 20'000'000};
inline constexpr Limit kRankLimit{"dimensions of a tensor", 64};
inline constexpr Limit kNestingLimit{"levels of nested subgraphs", 32};
inline constexpr Limit kExpressionSizeLimit{"parts in a size expression", 4096};
inline constexpr Limit kExpressionDepthLimit{"levels in a size expression", 128};
inline constexpr Limit kPickleDepthLimit{"levels of nesting in a pickle", 256};
inline constexpr Limit kInflatedBytesLimit{"bytes in a compressed entry", uint64_t{16} << 30};

}  // namespace pt2c
