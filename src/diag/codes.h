#pragma once

#include <string_view>

namespace pt2c {

/// A stable diagnostic code. pt2c's own start with E for an error, or W for a warning.
struct Code {
  std::string_view text;

  bool is_error() const { return !text.starts_with('W'); }
  bool operator==(const Code&) const = default;
};

// The graph is not well formed.
inline constexpr Code kUndefinedValue{"E0101"};
inline constexpr Code kRedefinedValue{"E0102"};
inline constexpr Code kBadArguments{"E0103"};
inline constexpr Code kMissingType{"E0104"};
inline constexpr Code kBadSignature{"E0105"};
inline constexpr Code kUnsupportedValue{"E0106"};

// The graph cannot be lowered to the target.
inline constexpr Code kNoRule{"E0301"};
inline constexpr Code kNoRuleFits{"E0302"};
inline constexpr Code kNarrowedFloat64{"W0303"};
inline constexpr Code kOpsetTooLow{"E0304"};
inline constexpr Code kUnprovedAliasing{"E0305"};
inline constexpr Code kTypeDisagrees{"E0306"};
inline constexpr Code kWrittenPlainly{"W0309"};
inline constexpr Code kUnsharedState{"E0312"};
inline constexpr Code kOtherDType{"W0313"};
inline constexpr Code kFailingSize{"W0405"};

}  // namespace pt2c
