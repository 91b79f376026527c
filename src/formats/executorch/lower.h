#pragma once

#include "formats/executorch/edge/kernels.h"
#include "formats/settings.h"
#include "partition/delegation.h"
#include "passes/quantize_weights.h"

namespace pt2c::executorch {

inline constexpr std::string_view kXnnpack = "xnnpack";
inline constexpr std::string_view kLlmRuntime = "executorch-llm";

/// Lowers the methods of one output. Throws an Error if a setting is out of range.
class Lowering {
 public:
  explicit Lowering(const Settings& settings, std::set<std::string_view> shared_state = {});

  bool delegates() const { return delegates_; }
  /// Null unless weights are to be quantised.
  const std::shared_ptr<WeightQuantizer>& quantizer() const { return quantizer_; }

  /// As the settings ask, for a runtime that has these kernels.
  Delegated lower(const Program& source, const edge::KernelSet& kernels,
                  std::vector<Attempt>* attempts, const Origins& excluded = {}) const;

 private:
  Delegated through_middle_end(const Program& source, const Origins& excluded,
                               std::vector<Attempt>* attempts) const;

  Target target_;
  bool delegates_;
  bool has_llm_kernels_;
  std::shared_ptr<WeightQuantizer> quantizer_;
};

}  // namespace pt2c::executorch
