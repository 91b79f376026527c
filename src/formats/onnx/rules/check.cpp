// ONNX has no operator that raises an error, but every runtime fails at an impossible Reshape.

#include "ops/core/check.h"

#include "formats/onnx/op.h"
#include "ir/builder.h"
#include "lowering/nan_checks.h"

namespace pt2c::onnx {
namespace {

/// The node's name carries the message, since runtimes tell which node failed.
Tensors reshape_or_fail(Tensor condition, std::string_view message) {
  if (carry_check(condition)) return {};
  const Tensor possible = constant({1});
  const Tensor impossible = constant({2});
  const Args* negated = made_by("aten::logical_not", condition);
  const Args choice = negated != nullptr ? Args{(*negated)[0], impossible, possible}
                                         : Args{condition, possible, impossible};
  const Tensor outcome = Op("Reshape", {possible, Op("Where", choice).shaped({1})}).shaped({1});
  Builder& builder = Builder::current();
  std::string_view& name = builder.graph()[outcome.id()].name;
  if (name.empty()) name = builder.context().keep("check failed: " + std::string(message));
  return builder.emit({&current_operator(), {outcome}}, {});
}

/// The runtime holds an input to its static sizes.
Tensor given_size(Tensor input, int64_t axis) {
  if (input.size(axis).is_static()) return cast(Tensor(input.size(axis)), DType::Int64);
  return primitive("aten::sym_size.int", {input, axis}, {DType::Int64});
}

Tensor have_one_shape(const Tensors& inputs) {
  const int64_t rank = inputs[0].rank();
  Tensors shapes;
  for (const Tensor x : inputs) shapes.push_back(Op("Shape", {x}).shaped({rank}));
  return sum(abs(reshape(cat(shapes, 0), {-1, rank}) - shapes[0]), {0, 1}) == 0;
}

/// Squares cannot cancel into a NaN, as infinities would. OpenCV's IsNaN misreads a lone number.
Tensor nan_in_squares(Tensor x) {
  const Tensor total =
      Op("ReduceSumSquare", {cast(x, compute_type(x.dtype()))}).with("keepdims", 0).shaped({});
  return total != total;
}

/// Of the sums of squares, Qualcomm's NPU has only this one.
Tensor nan_mark(Tensor x) {
  const Tensor length =
      Op("ReduceL2", {cast(x, DType::Float32)}).shaped(Shape(x.shape().size(), 1));
  return Op("Min", {Tensors{flatten(length), cast(0, DType::Float32)}}).shaped({1});
}

}  // namespace

void add_check_rules(RuleSet& rules) {
  rules.add(kCheck, reshape_or_fail);
  rules.add(kMeasure, given_size);
  rules.add(kHaveOneShape, have_one_shape);
  rules.add(kHasNan, nan_in_squares);
  rules.add(kNanMark, nan_mark);
}

}  // namespace pt2c::onnx
