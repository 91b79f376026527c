#pragma once

// What an ONNX rule is written with, besides all of ops/ops.h.

#include "lowering/target.h"
#include "ops/ops.h"

namespace pt2c::onnx {

/// One ONNX node, emitted by the method that gives its shape:
///
///     return Op("Softmax", {x}).with("axis", axis).like(x);
///
/// Dtypes follow from the operator's signature in the target's opset. Where ONNX Runtime has no
/// kernel for one, the inputs are widened and the outputs narrowed back, if that is exact.
class Op {
 public:
  /// An absent optional input is None. A variadic input is a list.
  Op(std::string_view type, Args inputs);

  /// Sets an attribute. None leaves it out.
  Op& with(std::string_view attribute, Arg value);
  /// The dtype of outputs whose type variable no input binds.
  Op& yielding(DType dtype);

  /// The output has the shape of the result of the call being lowered.
  Tensor result();
  Tensors results();
  Tensor like(Tensor x) { return shaped(x.shape()); }
  Tensor shaped(Shape shape);
  /// One output for each shape.
  Tensors outputs(const std::vector<Shape>& shapes);

 private:
  Tensors emit(Types types);

  std::string_view type_;
  Args args_;
  std::vector<std::string_view> names_;
  MaybeDType output_dtype_;
};

/// Whether the target's opset has this operator.
bool has_operator(std::string_view type);

/// Sizes, static or not, as an int64 vector.
Tensor vector_of(const Shape& sizes);

}  // namespace pt2c::onnx
