#pragma once

// `--quantize`: the weights of linear layers, convolutions and embeddings in fewer bits.

#include <map>

#include "passes/rewrite.h"
#include "passes/weight_plan.h"

namespace pt2c {

/// Serves all the methods of one output.
class WeightQuantizer {
 public:
  /// May choose among the types of each weight, and round it.
  using Refine = std::function<void(std::span<PlannedWeight>)>;

  struct Record {
    std::shared_ptr<Tally> tally;
    /// 32 for a weight that is left as it is, for `reason`.
    int bits = 0;
    uint64_t bytes_before = 0;
    uint64_t bytes_after = 0;
    std::string_view reason = {};
    /// Takes the place of the tally's.
    std::optional<double> error = {};
    /// What samples have chosen, for later methods.
    std::optional<std::pair<PlannedWeight::Choice, std::optional<GroupedCodes>>> refined = {};
  };

  WeightQuantizer(QuantizeOptions options, const std::vector<std::string>& keep)
      : options_(options), kept_(keep) {}

  const QuantizeOptions& options() const { return options_; }
  KeptModules& kept() { return kept_; }

  /// A pass. The program must have its attention whole, so that the weights of values are found.
  /// `source` is the archive's.
  Lowered quantize(const Program& source, const Program& program, const Target& canonical,
                   const Refine& refine = {});
  /// The entry of the report for a weight.
  Record& record(const std::string& name, const Constant& weight);
  /// The errors are known once the output has been written.
  QuantizedWeights report() const;

  std::optional<Calibration> calibration;

 private:
  QuantizeOptions options_;
  KeptModules kept_;
  /// By the name and a fingerprint of the weight.
  std::map<std::pair<std::string, uint64_t>, Record> records_;
};

}  // namespace pt2c
