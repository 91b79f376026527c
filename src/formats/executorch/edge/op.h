#pragma once

// What ExecuTorch's rules are written with.

#include "lowering/target.h"
#include "ops/ops.h"
#include "ops/reduce/long_sums.h"
#include "schema/operator.h"

namespace pt2c::edge {

class KernelSet;

/// A call of an Edge operator that has a kernel. Where the kernel or the dialect lacks the dtype,
/// the call is made in a wider one. It refuses if there is none, or no kernel.
class Op {
 public:
  /// `args` follow the schema, and may stop where defaults begin. Sizes and scalars may be dynamic.
  Op(std::string_view name, Args args) : name_(name), args_(std::move(args)) {}
  /// The call that is being lowered, as it is.
  static Op current() { return {current_operator().name, current_arguments()}; }

  /// For a kernel that would accumulate float16 and bfloat16 in their own precision.
  Op& in_float32();

  /// These two take their types from the call that is being lowered.
  Tensor result() const { return results()[0]; }
  Tensors results() const { return typed(result_types()); }
  Tensor shaped(DType dtype, const Shape& shape) const { return typed({{dtype, shape}})[0]; }
  Tensors typed(Types results) const;

 private:
  std::string_view name_;
  Args args_;
  DTypeSet avoided_;
};

/// While it lives, this thread's Ops call only these kernels.
class KernelScope {
 public:
  explicit KernelScope(const KernelSet& kernels);
  KernelScope(const KernelScope&) = delete;
  KernelScope& operator=(const KernelScope&) = delete;
  ~KernelScope();

 private:
  const KernelSet* outer_;
};

/// Registers a function of no parameters, which reads `current_arguments()`.
template <typename Function>
Rule& add_for_any_arguments(RuleSet& rules, std::string_view op, Function function) {
  Rule& rule = rules.add(op, function);
  rule.arity.reset();
  return rule;
}

/// Lowers `op` to the kernel of `edge_op`, which takes the same arguments, or else to its own.
Rule& add_kernel(RuleSet& rules, std::string_view op, std::string_view edge_op = {});

/// The kernels add one element after another, so in float32 the error grows with their number.
inline bool is_long_sum(Dim count) { return possibly(count > kLongestRun); }

/// Export assumes that the sizes of inputs are not 0, but not so those that depend on data.
bool may_turn_out_empty(Dim size);
/// Lengthens an axis by one, so that a kernel never finds it empty.
Tensor with_zeros_after(Tensor x, int64_t axis);

/// What a float32 weight is widened from, if that is float16.
MaybeTensor stored_in_float16(Tensor weight);

/// Refuses a tensor with no elements, which few kernels take.
void require_elements(Tensor x);

}  // namespace pt2c::edge
