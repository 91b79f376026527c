#pragma once

// What LiteRT's rules are written with.

#include "formats/litert/nodes.h"
#include "ir/facts.h"
#include "lowering/target.h"
#include "ops/ops.h"
#include "ops/pointwise/functions.h"

namespace pt2c::litert {

/// One builtin operator. Where its kernel lacks the dtype of its operands, they are widened and its
/// result is narrowed back.
class Op {
 public:
  /// `operands` share a dtype. `parameters`, such as axes, follow them as they are.
  Op(std::string_view name, const Tensors& operands, Args parameters = {});

  /// Sets an option, by its name in the schema.
  Op& with(std::string_view option, Arg value);
  /// Where the operands' dtype does not tell the version.
  Op& since(int version);
  /// Its operands are taken as they are, and its result is codes.
  Op& quantized(const Quantization& quantization, DType dtype);
  /// It only moves the elements of its first operand, which stay codes if they are.
  Op& moving();
  /// Where its result has not the dtype of its operands.
  Op& yielding(DType dtype);

  /// The output has the shape of the result of the call being lowered.
  Tensor result() { return shaped(result_types()[0].shape); }
  Tensor like(Tensor x) { return shaped(x.shape()); }
  Tensor shaped(const Shape& shape);
  /// With these very types, and no regard for the operands' dtype.
  Tensors outputs(const Types& types) const;

 private:
  /// Casts the operands to a dtype that the kernel takes.
  void fit_operands();

  std::string_view name_;
  Tensors operands_;
  Args parameters_;
  Args options_;
  int version_ = 1;
  Quantization quantization_;
  MaybeDType result_dtype_;
  bool takes_codes_ = false;
};

/// Sizes, static or not, as an int32 vector.
Tensor vector_of(const Shape& sizes);
/// The sizes that `x` turns out to have, as an int32 or int64 vector.
Tensor sizes_of(Tensor x, DType dtype);
Op reshaping(Tensor x, Shape shape);

Quantization quantization_of(Tensor x);
/// `codes` as a tensor of this quantisation, with every code unchanged.
Tensor as_quantized(Tensor codes, const Quantization& quantization);

/// NaN where `x` is, and else a zero: what to add to the result of a kernel that loses NaN.
Tensor nan_of(Tensor x, double zero = -0.0);
/// An elementwise function by LiteRT's own kernel, which is slow and exact: XNNPACK leaves a tensor
/// of seven axes alone. A device has only its one kernel.
Tensor on_own_kernel(std::string_view builtin, Tensor x);

/// The float16 that a weight is stored as, widened by the runtime; else `x`.
Tensor kept_narrow(Tensor x);

const RuleSet& builtin_rules();
/// Tried before those: see rules/gpu_shapes.cpp.
const RuleSet& gpu_shape_rules();

}  // namespace pt2c::litert
