#pragma once

// What a language model's inputs are to a decoder: its tokens, and its caches of keys and values.

#include <map>

#include "ir/program.h"

namespace pt2c {

struct Decoder {
  /// A cache is `[batch, heads, tokens, head size]`.
  static constexpr size_t kHeadAxis = 1;
  static constexpr size_t kTokenAxis = 2;

  struct Cache {
    /// Its place in `Program::inputs`.
    size_t input;
    Dim heads;
    Dim tokens;
    Dim head_size;
  };

  explicit Decoder(const Program& program);

  /// For each cache that grows, by its place among the inputs: its length, as the guards of
  /// `source` have it follow from those of the mask and of the new tokens.
  std::map<size_t, Dim> lengths_in_use(const Program& source) const;

  /// Those that the caller gives, in order.
  std::vector<Cache> caches;
  /// The most tokens that a cache inside the model holds. 0 if there is none.
  int64_t state_length = 0;
  /// The lengths of the inputs that have an element or a vector for each token.
  Shape token_counts;
};

}  // namespace pt2c
