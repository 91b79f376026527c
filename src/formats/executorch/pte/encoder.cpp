#include "formats/executorch/pte/encoder.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <unordered_map>

#include "base/text.h"
#include "formats/flat_tables.h"

namespace pt2c::pte {
namespace {

// The members of the schema's unions, and the fields of its tables, in order.
// clang-format off
enum class ValueKind : uint8_t { Null = 1, Int, Bool, Double, Tensor, String, IntList, DoubleList,
                                 BoolList, TensorList, OptionalTensorList };
enum class InstructionKind : uint8_t { KernelCall = 1, DelegateCall, Move, JumpFalse };
enum class TensorField : uint8_t { ScalarType, StorageOffset, Sizes, DimOrder, RequiresGrad,
                                   DataIndex, Allocation, Layout, Dynamism, Extra };
enum class ExtraField : uint8_t { MutableSegment, Name, Location };
enum class ProgramField : uint8_t { Version, Plans, ConstantBuffers, DelegateData, Segments,
                                    ConstantSegment, MutableSegments, NamedData };
// clang-format on

constexpr uint32_t kArenaId = 1;
constexpr uint32_t kSharedArenaId = 2;
constexpr int8_t kExternalLocation = 1;
constexpr int8_t kInSegment = 1;

/// The sizes and the dim order of a contiguous tensor.
std::pair<Ref, Ref> layout(Tables& out, const Ints& sizes) {
  std::vector<uint8_t> order(sizes.size());
  std::iota(order.begin(), order.end(), 0);
  return {out.vector_of<int32_t>(sizes), out.vector(order)};
}

Ref segment_list(Tables& out, const std::vector<Segment>& segments) {
  std::vector<Ref> tables;
  tables.reserve(segments.size());
  for (const auto [offset, size] : segments) tables.push_back(out.table(offset, size));
  return out.vector(tables);
}

int8_t scalar_type(DType dtype) { return static_cast<int8_t>(info(dtype).c10_number); }

Ref named_data(Tables& out, const std::vector<NamedSegment>& named) {
  std::vector<Ref> entries;
  for (const auto& [key, segment, tensor] : named) {
    Ref description;
    if (tensor != nullptr) {
      const auto [sizes, order] = layout(out, tensor->sizes);
      description = out.table(scalar_type(tensor->dtype), sizes, order);
    }
    entries.push_back(out.table(out.text(key), static_cast<uint32_t>(segment), description));
  }
  return out.vector(entries);
}

/// A tuple of `count` leaves, in ExecuTorch's notation for nested Python values.
std::string flat_tuple(size_t count) {
  const std::vector<std::string_view> leaves(count, "$");
  return fmt::format("T{}{}({})", count, join(leaves, "", [](auto) { return "#1"; }),
                     join(leaves, ","));
}

class ProgramEncoder : Tables {
 public:
  ProgramEncoder(const Bundle& bundle, const DataLayout& data)
      : bundle_(bundle), data_(data), next_payload_(data.first_payload) {}

  std::string run() {
    std::vector<Ref> each_plan;
    for (const PlannedMethod& each : bundle_.methods) {
      method_ = &each.method;
      memory_ = &each.memory;
      each_plan.push_back(plan());
    }
    const Ref plans = vector(each_plan);
    const Ref none = no_items();
    const Ref all_segments = segment_list(*this, data_.segments);
    const Ref constants = table(uint32_t{0}, vector(data_.constant_offsets));
    Ref state;
    if (data_.state_offsets.size() > 1)
      state = vector(std::vector{table(uint32_t{1}, vector(data_.state_offsets))});
    const Ref named = data_.named.empty() ? Ref() : named_data(*this, data_.named);
    using enum ProgramField;
    return finish(sparse_table(At{Plans, plans}, At{ConstantBuffers, none}, At{DelegateData, none},
                               At{Segments, all_segments}, At{ConstantSegment, constants},
                               At{MutableSegments, state}, At{NamedData, named}),
                  "ET12");
  }

 private:
  Ref tensor(const TensorValue& value) {
    const auto [sizes, order] = layout(*this, value.sizes);
    Ref allocation;
    Ref extra;
    uint32_t data_index = 0;
    if (value.buffer) {
      const auto shared = method_->shared_offsets.find(value.buffer.index);
      const bool is_own = shared == method_->shared_offsets.end();
      const uint64_t offset = is_own ? memory_->offsets[value.buffer.index] : shared->second;
      allocation = table(is_own ? kArenaId : kSharedArenaId, static_cast<uint32_t>(offset),
                         static_cast<uint32_t>(offset >> 32));
      if (value.data) data_index = static_cast<uint32_t>(*value.data + 1);
    } else if (value.data) {
      data_index = data_.constant_indices[*value.data];
    }
    if (const auto key = data_.keys.find(&value); key != data_.keys.end())
      extra = sparse_table(At{ExtraField::Name, text(key->second)},
                           At{ExtraField::Location, kExternalLocation});
    using enum TensorField;
    return sparse_table(At{ScalarType, scalar_type(value.dtype)}, At{Sizes, sizes},
                        At{DimOrder, order}, At{DataIndex, data_index}, At{Allocation, allocation},
                        At{Dynamism, static_cast<int8_t>(value.is_dynamic)}, At{Extra, extra});
  }

  Ref list(const ListValue& value) {
    if (value.items == ListValue::Of::Ints)
      return tagged(ValueKind::IntList, table(vector_of<int64_t>(value.slots)));
    const bool is_optional = value.items == ListValue::Of::OptionalTensors;
    return tagged(is_optional ? ValueKind::OptionalTensorList : ValueKind::TensorList,
                  table(vector(value.slots)));
  }

  Ref value(size_t slot) {
    const Value& any = method_->values[slot];
    if (const auto* x = std::get_if<TensorValue>(&any))
      return tagged(ValueKind::Tensor, tensor(*x));
    if (const auto* x = std::get_if<ListValue>(&any)) return list(*x);
    if (const auto* x = std::get_if<int64_t>(&any)) return tagged(ValueKind::Int, table(*x));
    if (const auto* x = std::get_if<bool>(&any))
      return tagged(ValueKind::Bool, table(static_cast<uint8_t>(*x)));
    if (const auto* x = std::get_if<double>(&any)) return tagged(ValueKind::Double, table(*x));
    if (const auto* x = std::get_if<std::string>(&any))
      return tagged(ValueKind::String, table(text(*x)));
    if (const auto* x = std::get_if<std::vector<double>>(&any))
      return tagged(ValueKind::DoubleList, table(vector(*x)));
    return tagged(ValueKind::Null, table());
  }

  Ref instruction(const Instruction& each) {
    if (const auto* jump = std::get_if<JumpUnless>(&each.action)) {
      return tagged(InstructionKind::JumpFalse,
                    table(jump->condition, static_cast<int32_t>(jump->destination)));
    }
    if (const auto* call = std::get_if<DelegateCall>(&each.action)) {
      return tagged(InstructionKind::DelegateCall,
                    table(static_cast<int32_t>(call->delegate), vector(call->args)));
    }
    const auto& call = std::get<KernelCall>(each.action);
    return tagged(InstructionKind::KernelCall,
                  table(static_cast<int32_t>(call.op), vector(call.args)));
  }

  /// One frame, whose name is the archive's node and whose context is that node's operator.
  Ref trace(const Origin* origin) {
    const auto [at, is_new] = traces_.try_emplace(origin);
    if (!is_new) return at->second;
    std::vector<Ref> frames;
    if (origin != nullptr) {
      const Ref file = text("");
      const Ref name = text(origin->name);
      frames.push_back(table(file, int32_t{0}, name, text(origin->op)));
    }
    return at->second = table(vector(frames));
  }

  Ref chain(Ref inputs, Ref outputs) {
    std::vector<Ref> instructions;
    std::vector<Ref> traces;
    for (const Instruction& each : method_->instructions) {
      instructions.push_back(instruction(each));
      traces.push_back(trace(each.origin));
    }
    const Ref all = vector(instructions);
    return table(inputs, outputs, all, vector(traces));
  }

  Ref operators() {
    std::vector<Ref> all;
    for (const std::string_view op : method_->operators) {
      const Ref name = text(before(op, "."));
      all.push_back(table(name, text(after(op, "."))));
    }
    return vector(all);
  }

  Ref delegates() {
    std::vector<Ref> all;
    for (const Delegate& delegate : method_->delegates) {
      const Ref backend = text(delegate.backend);
      const Ref place = table(kInSegment, static_cast<uint32_t>(next_payload_++));
      all.push_back(table(backend, place, no_items()));
    }
    return vector(all);
  }

  Ref plan() {
    std::vector<Ref> each_value;
    for (size_t slot = 0; slot < method_->values.size(); ++slot) each_value.push_back(value(slot));
    const Ref values = vector(each_value);
    const Ref name = text(method_->name);
    const size_t count = method_->inputs.size();
    const Ref arguments = text(fmt::format("T2#{}#0({},D0())", count, flat_tuple(count)));
    const Ref nesting = table(arguments, text(flat_tuple(method_->outputs.size())));
    const Ref inputs = vector(method_->inputs);
    const Ref outputs = vector(method_->outputs);
    const Ref chains = vector(std::vector{chain(inputs, outputs)});
    const Ref all_operators = operators();
    const Ref all_delegates = delegates();
    // An empty arena would leave empty tensors with null pointers.
    const auto arena = static_cast<int64_t>(std::max(memory_->arena_bytes, kTensorAlignment));
    Ints arenas{0, arena};
    if (!method_->shared_offsets.empty())
      arenas.push_back(static_cast<int64_t>(bundle_.shared_state.value().bytes()));
    return table(name, nesting, values, inputs, outputs, chains, all_operators, all_delegates,
                 vector(arenas));
  }

  const Bundle& bundle_;
  const DataLayout& data_;
  size_t next_payload_;
  /// The one that is being encoded.
  const Method* method_ = nullptr;
  const MemoryPlan* memory_ = nullptr;
  std::unordered_map<const Origin*, Ref> traces_;
};

}  // namespace

std::string encode_program(const Bundle& bundle, const DataLayout& data) {
  return ProgramEncoder(bundle, data).run();
}

std::string encode_named_data(const std::vector<NamedSegment>& named,
                              const std::vector<Segment>& segments) {
  Tables out;
  const Ref entries = named_data(out, named);
  return out.finish(out.table(uint32_t{0}, segment_list(out, segments), entries), "FT01");
}

}  // namespace pt2c::pte
