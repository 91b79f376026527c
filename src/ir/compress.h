#pragma once

// Matrices of weights in fewer bits. Nothing is computed until the result is streamed.

#include <mutex>

#include "ir/constant.h"
#include "ir/group_codes.h"

namespace pt2c {

/// Names a weight in errors, and adds up what it loses as it is streamed.
class Tally {
 public:
  explicit Tally(std::string name) : name_(std::move(name)) {}

  const std::string& name() const { return name_; }
  void add(Loss loss);
  /// The root mean square of the error, as a share of that of the weight.
  double relative_error() const;

 private:
  std::string name_;
  mutable std::mutex mutex_;
  Loss sum_;
};

struct GroupedCodes {
  /// uint8, as `encode` writes them. Each row is padded with zeros to whole groups.
  Constant codes;
  /// bfloat16, one for each group.
  Constant scales;
};

/// `best_scale`, as the format can store it. Throws an Error if it cannot, or if a weight is not
/// finite.
float stored_scale(std::span<const float> weights, const float* importance,
                   const GroupFormat& format, const std::string& name);

/// `importance` has a factor for each column, or is empty. Streaming either result throws an Error
/// if a weight is not finite.
GroupedCodes quantized_in_groups(const Constant& weight, const GroupFormat& format,
                                 std::vector<float> importance,
                                 const std::shared_ptr<Tally>& tally);
/// Streaming it throws an Error if a weight is not finite, or does not fit.
Constant as_float16(const Constant& weight, const std::shared_ptr<Tally>& tally);

/// int8 codes from -8 to 7, packed as `encode` does. An odd row is padded.
Constant packed_nibbles(const Constant& codes);
/// What `packed_nibbles` gives, as signed nibbles.
Constant signed_nibbles(const Constant& packed);
/// What `packed_nibbles` gives, as a flat run of signed nibbles in the order of the transpose.
Constant transposed_nibbles(const Constant& packed);
/// `packed_nibbles`, from the form in which PyTorch's kernel for the CPU has them: in blocks of
/// `block` rows, of which each byte has two that are `distance` apart.
Constant nibbles_from_blocks(const Constant& blocked, int64_t block, int64_t distance);

}  // namespace pt2c
