#pragma once

#include <unordered_map>

#include "formats/executorch/pte/method.h"
#include "schema/arg.h"

namespace pt2c::pte {

/// Appends values and instructions to a method, and notes which buffers each instruction touches.
class Assembler {
 public:
  explicit Assembler(ConstantPool& constants) : constants_(constants) {}

  Method& method() { return method_; }
  void set_origin(const Origin* origin) { origin_ = origin; }

  Slot add(Value value);
  /// A value that nothing writes to, and that equal ones therefore share.
  Slot literal(const Arg& arg);
  /// A tensor with a buffer of its own.
  Slot allocate(DType dtype, Ints sizes, bool is_dynamic);
  Slot allocate_like(Slot model);
  Slot constant(const Constant& constant, std::string_view name);
  /// A tensor over the same bytes as `base`.
  Slot alias(Slot base, Ints sizes, bool is_dynamic);

  TensorValue& tensor(Slot slot) { return std::get<TensorValue>(method_.values[slot]); }
  /// The buffers of the tensors among `slots`, and in the lists among them.
  Buffers buffers_of(const Slots& slots) const;

  /// The kernel takes `inputs` and then `outputs`.
  void call(std::string_view kernel, const Slots& inputs, const Slots& outputs);
  /// For an out variant, whose return value is one more argument.
  void call_out(std::string_view kernel, const Slots& inputs, const Slots& outputs);
  void call_delegate(Delegate delegate, const Slots& inputs, const Slots& outputs);
  /// For an operator that touches no tensor's elements.
  void call_on_shapes(std::string_view kernel, const Slots& args);
  /// `to` takes the shape of `from` too.
  void copy(Slot from, Slot to);

  size_t here() const { return method_.instructions.size(); }
  /// Returns the jump's position, for `land` if its destination is not known yet.
  size_t jump_unless(Slot condition, size_t destination = 0);
  size_t jump(size_t destination = 0) { return jump_unless(literal(false), destination); }
  /// Points a jump at the next instruction.
  void land(size_t jump);

 private:
  struct ArgHash {
    size_t operator()(const Arg& arg) const { return arg.hash(); }
  };

  void append(std::string_view kernel, Slots args, Buffers reads, Buffers writes);

  ConstantPool& constants_;
  Method method_;
  const Origin* origin_ = nullptr;
  std::unordered_map<Arg, Slot, ArgHash> literals_;
  std::unordered_map<std::string_view, size_t> operators_;
};

}  // namespace pt2c::pte
