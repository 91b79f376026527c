#pragma once

#include "formats/settings.h"
#include "passes/middle_end.h"
#include "passes/quantize_weights.h"

namespace pt2c::litert {

/// Serves all the methods of one output.
class Lowering {
 public:
  /// Throws an Error if the settings do not go together.
  explicit Lowering(const Settings& settings, std::set<std::string_view> shared_state = {});

  Lowered lower(const Program& source, std::vector<Attempt>* attempts) const;
  /// Null if nothing is to be quantised.
  const std::shared_ptr<WeightQuantizer>& quantizer() const { return quantizer_; }

 private:
  Settings settings_;
  Target target_;
  std::shared_ptr<WeightQuantizer> quantizer_;
};

}  // namespace pt2c::litert
