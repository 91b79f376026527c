#pragma once

// What XNNPACK's rules are written with. They compute in float32, or on int8 codes.

#include "ir/constant.h"
#include "lowering/target.h"
#include "ops/fused.h"
#include "ops/ops.h"
#include "ops/quantized/grouped.h"
#include "schema/operator.h"

namespace pt2c::xnnpack {

/// How the integers of a value stand for reals. XNNPACK ties this to the value.
struct Quantization {
  enum class Kind : uint8_t { None, PerTensor, PerChannel, PerGroup, Dynamic };

  Kind kind = Kind::None;
  double scale = 1;
  int64_t zero = 0;
  /// PerChannel: a float32 constant, and the axis along which it lies. PerGroup: a bfloat16 matrix,
  /// for bytes that hold two 4-bit codes each.
  ValueId scales = {};
  /// Dynamic: the number of last axes that share a scale. PerGroup: the number of codes that do.
  int64_t axis = 0;

  /// Refuses a scale or a zero point that XNNPACK does not take.
  static Quantization of(const Quantizer& quantizer);
  static Quantization from(const Arg& arg);
  operator Arg() const;
  bool operator==(const Quantization&) const = default;
};

/// A node, named as in the payload's schema without `XNN`. In the graph it is `xnnpack::KIND`, with
/// the arguments `(fields, low, high, quantization)`.
class Op {
 public:
  /// The fields of the node's table, up to its output's id. None stands for an absent operand.
  Op(std::string_view kind, Args fields) : kind_(kind), fields_(std::move(fields)) {}

  Op& flags(int64_t flags);
  Op& clamped(double low, double high);
  /// The result is int8 codes.
  Op& quantized(const Quantization& quantization);

  Tensor shaped(const Shape& shape, DType dtype = DType::Float32) const;
  /// For a node that only picks elements of `x`, and so takes float16 and codes too.
  Tensor picking_from(Tensor x, const Shape& shape) const;

 private:
  std::string_view kind_;
  Args fields_;
  int64_t flags_ = 0;
  double low_ = -INFINITY;
  double high_ = INFINITY;
  Quantization quantization_;
};

/// Stands among a node's fields for the id of its output.
inline constexpr std::string_view kOutputField = "output";
/// The kind of a node that computes nothing: it gives an input or a constant its quantisation.
inline constexpr std::string_view kDeclaration = "Declaration";
inline constexpr int64_t kHighestRank = 6;

/// `codes` as a value of this quantisation, with every code unchanged.
Tensor as_quantized(Tensor codes, const Quantization& quantization);
/// `x` as an operand of a node that only picks elements. Codes then need some quantisation.
Tensor for_picking(Tensor x);
Quantization quantization_of(Tensor x);

/// What running each node has shown; see tools/generate_xnnpack_table.py.
enum class Trust : uint8_t { Never, ButForNan, Always };
Trust trust_in(std::string_view kind);
/// Refuses unless the node gives PyTorch's results at least so far.
void require_trust(std::string_view kind, Trust least = Trust::Always);

/// Passes NaN on.
Tensor clamped(Tensor x, double low, double high);
/// NaN where `x` is, and else -0: what to add to the result of a node that loses NaN.
Tensor nan_of(Tensor x);
/// Rules for float32 serve float16 too, by converting. Its own kernels would sum in float16.
Rule& add_float_rule(Rule& rule);

/// Whether a reshape to `shape` can be expressed: it may leave one size to be inferred.
bool can_reshape_to(const Shape& shape);
/// The elements of a constant; refuses anything else, naming `what`.
const Constant& stored(Tensor x, std::string_view what);

}  // namespace pt2c::xnnpack
