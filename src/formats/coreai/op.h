#pragma once

// What Core AI's rules are written with.

#include <functional>

#include "formats/coreai/nodes.h"
#include "ir/facts.h"
#include "lowering/target.h"
#include "ops/ops.h"

namespace pt2c::coreai {

/// One operator of the table. Where it takes no bools, they are counted as integers.
class Op {
 public:
  /// `operands` share a dtype. `parameters`, such as axes, follow them as they are.
  Op(std::string_view name, const Tensors& operands, const Tensors& parameters = {});

  Op& with(std::string_view attribute);
  /// Where its result has not the dtype of its operands.
  Op& yielding(DType dtype);

  /// The output has the shape of the result of the call being lowered.
  Tensor result() { return shaped(result_types()[0].shape); }
  Tensor like(Tensor x) { return shaped(x.shape()); }
  Tensor shaped(const Shape& shape);

 private:
  std::string_view name_;
  Tensors operands_;
  Tensors parameters_;
  Arg attribute_;
  MaybeDType result_dtype_;
};

/// Any node, with no regard for the dtypes of its operands.
Tensor emit(std::string_view name, const Tensors& operands, const Type& result, Arg attribute = {});
/// Where sizes are dynamic, the operators that broadcast make 1 of the sizes 0 and 1.
bool may_broadcast_to_nothing(const Shape& shape);
/// The operator `name`, or its variant that broadcasts if the operands differ in shape.
Tensor elementwise(std::string_view name, Tensors operands, MaybeDType result = {});
/// The runtime's own cast, which gives the nearest value that `dtype` has.
Tensor saturated(Tensor x, DType dtype);
/// The dtype in which to add up products of `dtype`. On a CPU, the runtime would round a sum of
/// halves after each term, and crash where one of integers overflows.
DType product_dtype(DType dtype);

/// `add_up(x)`, for a kernel that adds elements of `x`. It would crash where integers overflow, and
/// PyTorch wraps around.
Tensor wrapping_sum(Tensor x, const std::function<Tensor(Tensor)>& add_up);
/// For a `kernel` that crashes if `count` is 0. The call's result is then `otherwise`, or zeros.
Tensor if_any(Dim count, const std::function<Tensor()>& kernel, MaybeTensor otherwise = {});
/// `y`, or `empty` if `count` turns out to be 0: the kernels then leave their result unwritten.
Tensor unless_empty(Dim count, Tensor y, Scalar empty);

/// Sizes, static or not, as a vector.
Tensor vector_of(const Shape& sizes, DType dtype = DType::Int32);
Tensor axis_operand(int64_t axis, DType dtype = DType::Int32);
Tensor flag_operand(bool value);
/// The sizes that `x` turns out to have, as an int32 vector.
Tensor sizes_of(Tensor x);

const RuleSet& builtin_rules();

}  // namespace pt2c::coreai
