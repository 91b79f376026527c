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

// docs/archives.md lists these.
inline constexpr Limit kEntryLimit{"files in an archive", 1'000'000};
inline constexpr Limit kInflatedBytesLimit{"bytes inflated from a ZIP file", uint64_t{64} << 30};
inline constexpr Limit kJsonBytesLimit{"bytes of JSON", uint64_t{2} << 30};
inline constexpr Limit kJsonDepthLimit{"levels of JSON", 1024};
inline constexpr Limit kSavedNodeLimit{"nodes in an archive", 4'000'000};
inline constexpr Limit kNodeLimit{"nodes in a graph", 20'000'000};
inline constexpr Limit kRankLimit{"dimensions of a tensor", 64};
inline constexpr Limit kNestingLimit{"levels of nested subgraphs", 32};
inline constexpr Limit kExpressionSizeLimit{"parts in a size expression", 4096};
inline constexpr Limit kExpressionDepthLimit{"levels in a size expression", 128};
inline constexpr Limit kSymbolNameLimit{"bytes in a symbol's name", 256};
inline constexpr Limit kPickleBytesLimit{"bytes of a pickle", uint64_t{64} << 20};
inline constexpr Limit kPickleObjectLimit{"objects in a pickle", 2'500'000};
inline constexpr Limit kPickleDepthLimit{"levels of nesting in a pickle", 256};
inline constexpr Limit kRepeatedBytesLimit{"bytes of an expanded weight", uint64_t{4} << 30};
inline constexpr Limit kTensorBytesLimit{"bytes of a tensor that pt2c computes",
                                         uint64_t{16} << 30};
inline constexpr Limit kImagePixelLimit{"pixels of a sample image", uint64_t{1} << 28};

}  // namespace pt2c
