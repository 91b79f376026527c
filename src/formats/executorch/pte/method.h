#pragma once

// A method as the runtime sees it: a table of values, and instructions that refer to them.

#include <optional>
#include <set>
#include <string>
#include <variant>
#include <vector>

#include "base/ids.h"
#include "diag/origin.h"
#include "formats/constant_pool.h"
#include "ir/constant.h"

namespace pt2c::pte {

/// An index into a method's values.
using Slot = int32_t;
using Slots = std::vector<Slot>;
/// Stands for None in a list of optional tensors.
inline constexpr Slot kNoSlot = -1;

/// A block of the arena, which a tensor shares with its views.
using BufferId = Id<struct BufferTag>;
using Buffers = std::vector<BufferId>;

struct TensorValue {
  DType dtype = DType::Float32;
  /// The largest, if the tensor is dynamic.
  Ints sizes;
  bool is_dynamic = false;
  /// None for a constant.
  BufferId buffer = {};
  /// An index into the pool of constants; or, with a buffer, into that of initial state.
  std::optional<size_t> data = {};
};

struct ListValue {
  enum class Of : uint8_t { Ints, Tensors, OptionalTensors };

  Of items = Of::Ints;
  Slots slots;
};

using Value = std::variant<std::monostate, int64_t, bool, double, std::string, TensorValue,
                           ListValue, std::vector<double>>;

struct KernelCall {
  /// An index into the method's operators.
  size_t op = 0;
  Slots args;
};

struct DelegateCall {
  /// An index into the method's delegates.
  size_t delegate = 0;
  /// Its inputs, and then its outputs.
  Slots args;
};

struct JumpUnless {
  Slot condition = kNoSlot;
  size_t destination = 0;
};

struct Instruction {
  std::variant<KernelCall, DelegateCall, JumpUnless> action;
  Buffers reads = {};
  Buffers writes = {};
  const Origin* origin = nullptr;
};

/// A delegate's kernels may read so far beyond a tensor.
inline constexpr size_t kBytesReadPastEnd = 16;

struct Delegate {
  /// The name under which the runtime knows it.
  std::string_view backend;
  std::string payload;
};

struct EncodedDelegate {
  Delegate delegate;
  /// For each input of the call, which of the subgraph's it is, or a constant. One may come twice.
  std::vector<std::variant<size_t, NamedConstant>> operands;
};

/// What the methods of one file have in common.
struct Pools {
  ConstantPool constants;
  ConstantPool initial_state;
  /// The names of the buffers that several methods have.
  std::set<std::string_view> shared_state = {};
};

/// A mutated buffer.
struct State {
  /// As in the model.
  std::string_view name;
  Slot slot = kNoSlot;
  /// For one that methods share: an int64 that tells whether it has been given its saved value, and
  /// that value's index among the constants.
  Slot mark = kNoSlot;
  size_t saved = 0;
};

struct Method {
  std::string name;
  std::vector<Value> values = {};
  Slots inputs = {};
  Slots outputs = {};
  std::vector<Instruction> instructions = {};
  /// Such as `aten::add.out`.
  std::vector<std::string_view> operators = {};
  std::vector<Delegate> delegates = {};
  std::vector<State> state = {};
  /// By the index of a buffer: where it lies in the arena that all methods have in common.
  std::map<uint32_t, uint64_t> shared_offsets = {};

  std::vector<uint64_t> buffer_bytes = {};
  /// What holds a value before the first instruction, and what must after the last.
  Buffers given = {};
  Buffers kept = {};
};

}  // namespace pt2c::pte
