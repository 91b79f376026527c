#pragma once

// What the user has asked of a conversion. Each back end reads the settings that it takes.

#include <any>
#include <map>
#include <string>
#include <vector>

#include "pt2c/output.h"
#include "pt2c/overload.h"

namespace pt2c {

template <typename T>
struct Setting {
  /// As on the command line.
  std::string_view option;
};

// Every back end takes these.
inline constexpr Setting<WeightStorage> kWeights{"--weights"};
inline constexpr Setting<bool> kNoChecks{"--no-checks"};
inline constexpr Setting<bool> kNarrowFloat64{"--narrow-float64"};
inline constexpr Setting<WeightType> kWeightType{"--quantize"};
inline constexpr Setting<int> kGroupSize{"--group-size"};
inline constexpr Setting<std::vector<std::string>> kKeep{"--keep"};
inline constexpr Setting<std::string> kInt4Packing{"--int4-packing"};
/// Each back end has a runtime of its own.
inline constexpr Setting<std::string> kRuntime{"--runtime"};

inline constexpr Setting<int> kOpset{"--opset"};
inline constexpr Setting<bool> kSignedWeights{"--signed-weights"};
inline constexpr Setting<std::map<std::string, std::string>> kCustomOps{"--custom-op"};
inline constexpr Setting<std::vector<Overload>> kOverloads{"an overload"};
inline constexpr Setting<std::vector<DimensionLimit>> kMaxDims{"--max-dim"};
inline constexpr Setting<std::vector<std::string>> kKernels{"--kernels"};
inline constexpr Setting<std::string> kDelegateName{"--delegate"};
inline constexpr Setting<bool> kShareState{"--share-state"};
inline constexpr Setting<bool> kGenAi{"--genai"};
inline constexpr Setting<std::map<std::string, std::string>> kConstants{"--constant"};
inline constexpr Setting<std::vector<std::string>> kChannelsLast{"--channels-last"};
inline constexpr Setting<bool> kIntegerIo{"--integer-io"};

/// Holds only what differs from the default.
class Settings {
 public:
  template <typename T>
  void set(Setting<T> setting, T value) {
    values_[setting.option] = std::move(value);
  }

  template <typename T>
  std::optional<T> find(Setting<T> setting) const {
    const auto found = values_.find(setting.option);
    return found == values_.end() ? std::nullopt : std::optional(std::any_cast<T>(found->second));
  }
  template <typename T>
  T operator[](Setting<T> setting) const {
    return find(setting).value_or(T{});
  }

  bool has(std::string_view option) const { return values_.contains(option); }

 private:
  std::map<std::string_view, std::any> values_;
};

}  // namespace pt2c
