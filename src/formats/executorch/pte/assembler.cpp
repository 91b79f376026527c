#include "formats/executorch/pte/assembler.h"

#include <algorithm>
#include <numeric>

#include "base/checked.h"
#include "formats/executorch/edge/kernels.h"

namespace pt2c::pte {
namespace {

uint64_t bytes_of(DType dtype, const Ints& sizes) {
  return static_cast<uint64_t>(
      std::accumulate(sizes.begin(), sizes.end(), int64_t{info(dtype).bytes}, checked_mul));
}

Value value_of(const Arg& literal) {
  switch (literal.kind()) {
    case Arg::Kind::Bool: return literal.boolean();
    case Arg::Kind::Int: return literal.dim().constant_term();
    case Arg::Kind::Float: return literal.real();
    case Arg::Kind::String: return std::string(literal.text());
    case Arg::Kind::DType: return int64_t{info(literal.dtype()).c10_number};
    default: return {};
  }
}

Slots joined(Slots first, const Slots& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

}  // namespace

Slot Assembler::add(Value value) {
  method_.values.push_back(std::move(value));
  return static_cast<Slot>(method_.values.size() - 1);
}

Slot Assembler::literal(const Arg& arg) {
  const auto [at, is_new] = literals_.try_emplace(arg);
  if (is_new) at->second = add(value_of(arg));
  return at->second;
}

Slot Assembler::allocate(DType dtype, Ints sizes, bool is_dynamic) {
  const BufferId buffer(method_.buffer_bytes.size());
  method_.buffer_bytes.push_back(bytes_of(dtype, sizes));
  return add(TensorValue{dtype, std::move(sizes), is_dynamic, buffer});
}

Slot Assembler::allocate_like(Slot model) {
  const TensorValue& like = tensor(model);
  return allocate(like.dtype, like.sizes, like.is_dynamic);
}

Slot Assembler::constant(const Constant& constant, std::string_view name) {
  if (constant.numel() == 0) return allocate(constant.dtype, constant.sizes, false);
  const size_t index = constants_.add(constant, name);
  return add(TensorValue{constant.dtype, constant.sizes, false, {}, index});
}

Slot Assembler::alias(Slot base, Ints sizes, bool is_dynamic) {
  TensorValue view = tensor(base);
  view.sizes = std::move(sizes);
  view.is_dynamic = is_dynamic;
  if (view.buffer) {
    view.data.reset();
    // The bounds of a view's sizes may be looser than those of its base.
    uint64_t& bytes = method_.buffer_bytes[view.buffer.index];
    bytes = std::max(bytes, bytes_of(view.dtype, view.sizes));
  }
  return add(std::move(view));
}

Buffers Assembler::buffers_of(const Slots& slots) const {
  Buffers buffers;
  for (const Slot slot : slots) {
    if (slot == kNoSlot) continue;
    if (const auto* list = std::get_if<ListValue>(&method_.values[slot])) {
      for (const BufferId buffer : buffers_of(list->slots)) buffers.push_back(buffer);
    } else if (const auto* value = std::get_if<TensorValue>(&method_.values[slot])) {
      if (value->buffer && method_.buffer_bytes[value->buffer.index] > 0)
        buffers.push_back(value->buffer);
    }
  }
  return buffers;
}

void Assembler::append(std::string_view kernel, Slots args, Buffers reads, Buffers writes) {
  const auto [at, is_new] = operators_.try_emplace(kernel, method_.operators.size());
  if (is_new) method_.operators.push_back(kernel);
  method_.instructions.push_back(
      {KernelCall{at->second, std::move(args)}, std::move(reads), std::move(writes), origin_});
}

void Assembler::call(std::string_view kernel, const Slots& inputs, const Slots& outputs) {
  append(kernel, joined(inputs, outputs), buffers_of(inputs), buffers_of(outputs));
}

void Assembler::call_out(std::string_view kernel, const Slots& inputs, const Slots& outputs) {
  const Slot returned =
      outputs.size() == 1 ? outputs[0] : add(ListValue{ListValue::Of::Tensors, outputs});
  call(kernel, inputs, joined(outputs, {returned}));
}

void Assembler::call_delegate(Delegate delegate, const Slots& inputs, const Slots& outputs) {
  method_.instructions.push_back({DelegateCall{method_.delegates.size(), joined(inputs, outputs)},
                                  buffers_of(inputs), buffers_of(outputs), origin_});
  method_.delegates.push_back(std::move(delegate));
}

void Assembler::call_on_shapes(std::string_view kernel, const Slots& args) {
  append(kernel, args, {}, {});
}

void Assembler::copy(Slot from, Slot to) {
  ListValue order;
  for (size_t axis = 0; axis < tensor(from).sizes.size(); ++axis)
    order.slots.push_back(literal(static_cast<int64_t>(axis)));
  call_out(edge::kernel_of("dim_order_ops::_clone_dim_order")->name,
           {from, literal(false), add(std::move(order))}, {to});
}

size_t Assembler::jump_unless(Slot condition, size_t destination) {
  method_.instructions.push_back(
      {JumpUnless{condition, destination}, buffers_of({condition}), {}, origin_});
  return here() - 1;
}

void Assembler::land(size_t jump) {
  std::get<JumpUnless>(method_.instructions[jump].action).destination = here();
}

}  // namespace pt2c::pte
