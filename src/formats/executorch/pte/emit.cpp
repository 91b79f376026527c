#include "formats/executorch/pte/emit.h"

#include <algorithm>
#include <set>
#include <stdexcept>

#include "formats/executorch/edge/kernels.h"
#include "formats/executorch/pte/assembler.h"
#include "formats/executorch/pte/emit_check.h"
#include "formats/executorch/pte/in_place.h"
#include "ops/core/check.h"
#include "ops/core/control.h"
#include "partition/delegation.h"
#include "schema/out_variant.h"

namespace pt2c::pte {
namespace {

Value zero_of(DType dtype) {
  if (is_bool(dtype)) return false;
  return is_floating(dtype) ? Value(0.0) : Value(int64_t{0});
}

class Emitter {
 public:
  Emitter(const Program& program, const edge::Bounds& bounds, const edge::KernelSet& kernels,
          const EncodeDelegate& encode_delegate, Pools& pools)
      : program_(program),
        graph_(program.graph),
        bounds_(bounds),
        kernels_(kernels),
        encode_delegate_(encode_delegate),
        pools_(pools),
        in_place_(kernels.has(kPutInPlace) ? updates_in_place(program) : decltype(in_place_)()),
        out_(pools.constants),
        slots_(graph_.value_count(), kNoSlot) {}

  Method run() {
    for (const Input& input : program_.inputs) add_input(input);
    emit_block(Graph::kMain);
    out_.set_origin(nullptr);
    add_outputs();
    return std::move(out_.method());
  }

 private:
  Slot slot_of(const Arg& arg) {
    const ValueId id = arg.value();
    if (!id) return out_.literal(arg);
    Slot& slot = slots_[id.index];
    if (slot != kNoSlot) return slot;
    const Constant* constant = graph_.constant_of(id);
    if (constant == nullptr) throw std::logic_error("a value is used before it is computed");
    return slot = out_.constant(*constant, graph_[id].name);
  }

  Slots slots_of(const Args& args) {
    Slots slots;
    for (const Arg& arg : args) slots.push_back(slot_of(arg));
    return slots;
  }

  Slot define(ValueId id) {
    if (slots_[id.index] != kNoSlot) return slots_[id.index];
    const Type& type = graph_.type_of(id);
    return slots_[id.index] = type.is_number
                                  ? out_.add(zero_of(type.dtype))
                                  : out_.allocate(type.dtype, bounds_.largest(type.shape),
                                                  !static_sizes(type.shape));
  }

  Slots define_all(const std::vector<ValueId>& ids) {
    Slots slots;
    for (const ValueId id : ids) slots.push_back(define(id));
    return slots;
  }

  Slot argument(const Parameter& parameter, const Arg& arg) {
    const bool is_real = parameter.kind == Parameter::Kind::Float;
    if (!arg.is(Arg::Kind::List))
      return slot_of(is_real && arg.is_number() ? Arg(arg.real()) : arg);
    if (is_real) {
      std::vector<double> reals;
      for (const Arg& item : arg.items()) reals.push_back(item.real());
      return out_.add(std::move(reals));
    }
    ListValue list;
    if (parameter.kind == Parameter::Kind::Tensor) {
      list.items =
          parameter.has_optional_items ? ListValue::Of::OptionalTensors : ListValue::Of::Tensors;
    }
    for (const Arg& item : arg.items())
      list.slots.push_back(item.is_none() ? kNoSlot : slot_of(item));
    return out_.add(std::move(list));
  }

  /// The runtime gives a buffer its saved value whenever it loads a method, which would wipe what
  /// another has left there. So the first call does that, and leaves a mark that no fresh arena
  /// has.
  State initialised_once(const Input& input, Slot slot) {
    constexpr int64_t kInitialised = 0x7074'3263'5f73'6574;
    const Slot mark = out_.allocate(DType::Int64, {}, false);
    const Slot found = out_.add(int64_t{0});
    const Slot is_set = out_.add(false);
    out_.call("aten::_local_scalar_dense", {mark}, {found});
    out_.call("executorch_prim::eq.Scalar", {found, out_.literal(kInitialised)}, {is_set});
    const size_t to_start = out_.jump_unless(is_set);
    const size_t to_end = out_.jump();
    out_.land(to_start);
    const Slot saved = out_.constant(*input.initial, input.name);
    out_.copy(saved, slot);
    out_.copy(
        out_.constant(
            Constant::from_elements(DType::Int64, {}, {Element::of_integer(kInitialised)}), {}),
        mark);
    out_.land(to_end);
    return {input.name, slot, mark, out_.tensor(saved).data.value()};
  }

  void add_input(const Input& input) {
    Method& method = out_.method();
    const Slot slot = input.value.value() ? define(input.value.value()) : out_.literal(input.value);
    for (const BufferId buffer : out_.buffers_of({slot})) {
      method.given.push_back(buffer);
      if (!input.initial) continue;
      method.kept.push_back(buffer);
      if (pools_.shared_state.contains(input.name)) {
        method.state.push_back(initialised_once(input, slot));
      } else {
        out_.tensor(slot).data = pools_.initial_state.add(*input.initial, input.name);
        method.state.push_back({input.name, slot});
      }
    }
    if (!input.initial) method.inputs.push_back(slot);
  }

  void emit_block(BlockId block) {
    for (const NodeId id : graph_[block].nodes) {
      const Node& node = graph_[id];
      out_.set_origin(node.origin);
      if (node.op->name == kIf) {
        emit_if(node);
      } else if (node.op->name == kLoop) {
        emit_loop(node);
      } else if (node.op->name == kDelegate) {
        emit_delegate(node);
      } else if (node.op->name == kCheck) {
        emit_check(out_, slot_of(node.args[0]), node, graph_.context(), kernels_);
      } else if (edge::is_prim_operator(node.op->name)) {
        emit_prim(node);
      } else if (node.op->name != "aten::view_copy" || !emit_alias(node)) {
        emit_kernel(node);
      }
    }
  }

  void emit_prim(const Node& node) {
    Slots args = slots_of(node.args);
    const Slot result = define(node.results[0]);
    if (node.op->name != "aten::sym_size.int") return out_.call(node.op->name, args, {result});
    args.push_back(result);
    out_.call_on_shapes(node.op->name, args);
  }

  /// Fails for a dynamic view of a constant, and where only the view may have elements.
  bool emit_alias(const Node& node) {
    const Slot base = slot_of(node.args[0]);
    const Shape& shape = graph_.type_of(node.results[0]).shape;
    const bool is_dynamic = !static_sizes(shape);
    const TensorValue& stored = out_.tensor(base);
    if (is_dynamic && !stored.buffer) return false;
    if (product(to_shape(stored.sizes)).is(0) && (is_dynamic || !product(shape).is(0)))
      return false;
    const Slot view = out_.alias(base, bounds_.largest(shape), is_dynamic);
    slots_[node.results[0].index] = view;
    if (is_dynamic) {
      const Slot sizes = argument(node.op->signature.parameters[1], node.args[1]);
      out_.call_on_shapes("executorch_prim::et_view.default", {base, sizes, view});
    }
    return true;
  }

  void emit_kernel(const Node& node) {
    const Operator& kernel = graph_.context().operator_named(edge::kernel_of(node.op->name)->name);
    if (!kernel.has_schema()) throw std::logic_error(std::string(kernel.name) + " has no schema");
    Slots inputs;
    for (const Parameter& parameter : kernel.signature.parameters) {
      if (!is_out(parameter)) inputs.push_back(argument(parameter, node.arg(parameter.name)));
    }
    if (in_place_.contains(&node))
      return out_.call(kPutInPlace, inputs, {slots_[node.results[0].index] = inputs[0]});
    Slots outputs = define_all(node.results);
    if (kernel.signature.parameters.back().is_list)
      outputs = {out_.add(ListValue{ListValue::Of::Tensors, outputs})};
    out_.call_out(kernel.name, inputs, outputs);
  }

  void emit_delegate(const Node& node) {
    const auto index = static_cast<size_t>(node.args[0].dim().constant_term());
    EncodedDelegate encoded = encode_delegate_(index, pools_.constants);
    Slots inputs;
    for (const auto& operand : encoded.operands) {
      const auto* stored = std::get_if<NamedConstant>(&operand);
      inputs.push_back(stored != nullptr
                           ? out_.constant(stored->constant, stored->name)
                           : slot_of(node.args[1].items()[std::get<size_t>(operand)]));
    }
    out_.call_delegate(std::move(encoded.delegate), inputs, define_all(node.results));
  }

  /// Emits a nested block, and returns its outputs.
  Slots emit_body(const Node& owner, const Arg& block) {
    emit_block(block.block());
    out_.set_origin(owner.origin);
    return slots_of(graph_[block.block()].outputs);
  }

  /// A branch's own kernels write straight to the results, which spares a copy.
  void emit_branch(const Node& owner, const Arg& block, const Slots& results) {
    const Block& body = graph_[block.block()];
    for (size_t i = 0; i < results.size(); ++i) {
      const ValueId id = body.outputs[i].value();
      const Node* source = graph_.producer_of(id);
      if (source != nullptr && slots_[id.index] == kNoSlot &&
          (source->op->name == kDelegate || source->op->name == "aten::full") &&
          graph_.type_of(id) == graph_.type_of(owner.results[i])) {
        slots_[id.index] = results[i];
      }
    }
    assign(emit_body(owner, block), results);
  }

  void emit_if(const Node& node) {
    const Slots results = define_all(node.results);
    const size_t to_otherwise = out_.jump_unless(slot_of(node.args[0]));
    emit_branch(node, node.args[1], results);
    const size_t to_end = out_.jump();
    out_.land(to_otherwise);
    emit_branch(node, node.args[2], results);
    out_.land(to_end);
  }

  /// The arguments are `(count?, condition, [carried], body, [stacks])`.
  void emit_loop(const Node& node) {
    const std::vector<ValueId>& inputs = graph_[node.args[3].block()].inputs;
    const Slots variables = define_all({inputs.begin() + 1, inputs.end()});
    const Slots stacks = slots_of(node.args[4].items());
    Slots initial = slots_of(node.args[2].items());
    initial.insert(initial.begin(), slot_of(node.args[1]));
    assign(initial, variables);
    // Values outlast a call, so the counter is reset by an instruction.
    const Slot step = out_.add(int64_t{0});
    out_.call("executorch_prim::add.Scalar", {out_.literal(0), out_.literal(0)}, {step});

    const size_t top = out_.here();
    std::vector<size_t> exits{out_.jump_unless(variables[0])};
    if (!node.args[0].is_none()) {
      const Slot has_more = out_.add(false);
      out_.call("executorch_prim::lt.Scalar", {step, slot_of(node.args[0])}, {has_more});
      exits.push_back(out_.jump_unless(has_more));
      out_.call_out(edge::kernel_of("aten::scalar_tensor")->name, {step}, {define(inputs[0])});
    }
    Slots outputs = emit_body(node, node.args[3]);
    for (size_t i = 0; i < stacks.size(); ++i) {
      out_.tensor(stacks[i]).is_dynamic = true;  // It grows by a row at each step.
      out_.call("executorch_prim::et_copy_index.tensor",
                {stacks[i], outputs[variables.size() + i], step}, {});
    }
    outputs.resize(variables.size());
    assign(outputs, variables);
    out_.call("executorch_prim::add.Scalar", {step, out_.literal(1)}, {step});
    out_.jump(top);
    for (const size_t exit : exits) out_.land(exit);

    Slots results(variables.begin() + 1, variables.end());
    results.insert(results.end(), stacks.begin(), stacks.end());
    for (size_t i = 0; i < results.size(); ++i) slots_[node.results[i].index] = results[i];
  }

  Slot copy_of(Slot slot) {
    const Slot copy = out_.allocate_like(slot);
    out_.copy(slot, copy);
    return copy;
  }

  std::set<BufferId> memory_of(const Slots& slots) {
    std::set<BufferId> buffers;
    for (const Slot slot : slots) buffers.insert(out_.tensor(slot).buffer);
    return buffers;
  }

  /// Copies as if all at once: a source may be another's target.
  void assign(Slots sources, const Slots& targets) {
    const std::set<BufferId> written = memory_of(targets);
    for (size_t i = 0; i < sources.size(); ++i) {
      if (sources[i] != targets[i] && written.contains(out_.tensor(sources[i]).buffer))
        sources[i] = copy_of(sources[i]);
    }
    for (size_t i = 0; i < sources.size(); ++i) {
      if (sources[i] != targets[i]) out_.copy(sources[i], targets[i]);
    }
  }

  void add_outputs() {
    Slots results;
    Slots updates;
    Slots updated;
    Method& method = out_.method();
    for (size_t i = 0; i < program_.outputs.size(); ++i) {
      const std::optional<size_t> target = program_.outputs[i].updates;
      const Slot slot = slot_of(graph_.main().outputs[i]);
      if (!target) {
        results.push_back(slot);
      } else if (const Input& input = program_.inputs[*target]; input.initial) {
        updates.push_back(slot);
        updated.push_back(slot_of(input.value));
      } else {
        method.outputs.push_back(slot);
      }
    }
    method.outputs.insert(method.outputs.end(), results.begin(), results.end());
    // An output is in the arena, and the old value of a buffer must outlast the update.
    const std::set<BufferId> written = memory_of(updated);
    for (Slot& slot : method.outputs) {
      if (!std::holds_alternative<TensorValue>(method.values[slot])) continue;
      const BufferId buffer = out_.tensor(slot).buffer;
      if (!buffer || written.contains(buffer)) slot = copy_of(slot);
    }
    assign(updates, updated);
    for (const BufferId buffer : out_.buffers_of(method.outputs)) method.kept.push_back(buffer);
  }

  const Program& program_;
  const Graph& graph_;
  const edge::Bounds& bounds_;
  const edge::KernelSet& kernels_;
  const EncodeDelegate& encode_delegate_;
  Pools& pools_;
  std::unordered_set<const Node*> in_place_;
  Assembler out_;
  Slots slots_;
};

}  // namespace

Method emit_method(const Program& program, const edge::Bounds& bounds,
                   const edge::KernelSet& kernels, const EncodeDelegate& encode_delegate,
                   Pools& pools) {
  return Emitter(program, bounds, kernels, encode_delegate, pools).run();
}

}  // namespace pt2c::pte
