#pragma once

// Matrices of weights that are stored as 4-bit or 8-bit codes, with a scale for each group of a
// row.

#include "ir/constant.h"
#include "ir/rules.h"

namespace pt2c {

/// `(x, weight, bias, rounding)` and `(weight, index)`. Both are primitives, and give float32.
inline constexpr std::string_view kGroupedLinear = "pt2c::grouped_linear";
inline constexpr std::string_view kGroupedRows = "pt2c::grouped_rows";

/// All its tensors are constants. A code stands for `(code - zero) * scale`.
struct GroupedWeight {
  /// uint8 `[rows, bytes]`. Of two 4-bit codes, the first has the low bits.
  Tensor codes;
  /// `[rows, groups]`, of any floating dtype.
  Tensor scales;
  /// uint8 `[rows, groups]`. If absent, each is half the range of the codes.
  MaybeTensor zeros;
  int64_t bits = 4;
  int64_t group = 32;
  /// The last group may have codes beyond these.
  int64_t columns = 0;
  /// Whether a linear layer and an embedding both read it.
  bool is_tied = false;

  static GroupedWeight from(const Arg& arg);
  operator Arg() const;
  int64_t rows() const { return codes.size(0).constant_term(); }
  int64_t groups() const { return scales.size(1).constant_term(); }
  int64_t padded_columns() const { return groups() * group; }
  /// `x`, with zeros for the columns that pad the last group.
  Tensor padded(Tensor x) const;
  /// `[..., padded_columns]` without those.
  Tensor trimmed(Tensor x) const;
};

/// What a product with codes does to its other factor. Integer kernels round it to 8 bits.
enum class Rounding : uint8_t {
  None,
  Allowed,
  /// The model asks for int8 with a scale and a zero point for each row.
  ByRow,
};

Tensor grouped_linear(Tensor x, const GroupedWeight& weight, MaybeTensor bias, Rounding rounding);
Tensor grouped_rows(const GroupedWeight& weight, Tensor index);
/// What that is made of. The codes may have further axes.
Tensor picked_rows(const GroupedWeight& weight, Tensor index);

/// The constant that `x` is. Refuses if it is none.
const Constant& constant_of(Tensor x);
/// Another constant under the name of `like`. Refuses if it is empty.
Tensor constant_like(Tensor like, const std::optional<Constant>& constant);

}  // namespace pt2c
