#pragma once

// `--quantize`: the weights of linear layers and embeddings in fewer bits.

#include <map>
#include <set>

#include "ir/compress.h"
#include "passes/rewrite.h"
#include "pt2c/output.h"

namespace pt2c {

/// What a format's kernels ask of quantised weights.
struct WeightFormats {
  /// Whose they are, for messages.
  std::string_view kernels = {};
  int least_int4_group = 16;
  bool has_signed_scales = true;
  bool has_float16_scales = false;
  bool has_one_int8_scale_per_row = false;
  bool ties_need_int8 = false;
  bool embeddings_need_int8 = false;
};

struct QuantizeOptions : WeightFormats {
  WeightType type = WeightType::Int4;
  int64_t group = 32;
  /// Patterns for the modules and weights that stay as they are.
  std::vector<std::string> keep = {};
};

/// Serves all the methods of one output.
class WeightQuantizer {
 public:
  explicit WeightQuantizer(QuantizeOptions options) : options_(std::move(options)) {}

  /// A pass. The program must have its attention whole, so that the weights of values are found.
  /// `source` is the archive's.
  Lowered quantize(const Program& source, const Program& program, const Target& canonical);
  /// Throws an Error if a pattern has matched nothing.
  void require_patterns_used() const;
  /// The errors are known once the output has been written.
  QuantizedWeights report() const;

 private:
  class Walk;
  struct Record {
    std::shared_ptr<Tally> tally;
    int bits = 0;
    uint64_t bytes_before = 0;
    uint64_t bytes_after = 0;
  };

  QuantizeOptions options_;
  std::set<std::string> used_patterns_;
  /// By a fingerprint of the weight.
  std::map<std::pair<std::string, uint64_t>, Record> records_;
};

}  // namespace pt2c
