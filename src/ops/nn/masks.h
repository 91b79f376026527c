#pragma once

// What a mask of attention computes, whatever it is spelled with.

#include "ir/rules.h"

namespace pt2c {

/// An integer that all elements share: a size, plus perhaps a zero-rank int64 tensor.
struct Offset {
  Dim known;
  MaybeTensor varying = {};

  Tensor value() const;
};

/// Query `i` sees key `j` only if `i + first <= j <= i + last`.
struct Band {
  std::optional<Offset> first = {};
  std::optional<Offset> last = {};
  /// Whether it sees all of those, and no padding or the like hides some.
  bool is_whole = true;

  /// Whether each query sees no further than itself, where the queries are the last of the keys.
  bool ends_at_query(Dim queries, Dim keys) const;
  /// Whether that is all that it says.
  bool is_causal(Dim queries, Dim keys) const {
    return is_whole && !first && ends_at_query(queries, keys);
  }
  bool shows_each_query_a_key(Dim queries, Dim keys) const;
};

/// For a mask of bools, or one of floats that is added to the scores. Its last axes are the queries
/// and the keys, and none of them is broadcast.
Band band_of(Tensor mask);

}  // namespace pt2c
