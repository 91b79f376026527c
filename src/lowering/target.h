#pragma once

// What a target is to the driver, and what its rules may ask about the call that they lower.

#include <functional>
#include <set>
#include <string>

#include "ir/rules.h"

namespace pt2c {

class Fusions;
struct Node;

/// What the user has chosen, as far as it bears on lowering.
struct Choices {
  /// Whether constants may be computed from the archive's weights.
  bool folds_weights = true;
  /// Whether the model gets its run-time checks.
  bool checks = true;
  /// Whether weights are to be stored with float16's range, so that no factor may shrink them.
  bool narrows_weights = false;
  /// Whether float64 may be computed in float32 where there is no other way.
  bool narrows_float64 = false;
  /// How `_weight_int4pack_mm_for_cpu` has its weights, if the user has said so.
  std::string int4_packing = {};
  /// The weights that other methods of the output write to.
  std::set<std::string_view> shared_state = {};
};

/// What one walk does with the calls that no rule of the target takes.
struct Walk {
  /// Whether a primitive stays as it is, rather than being refused.
  bool keeps_primitives = false;
  /// Which other operators stay as they are. Set only where the graph is to be walked again.
  std::function<bool(const Operator&)> keeps_whole = {};
  /// Tried before any rule, unless the weights are not to be folded.
  const Fusions* fusions = nullptr;
};

/// What a format or a delegate can do. The pipeline fills in the last two parts.
struct Target {
  /// As messages call it.
  std::string_view title;
  /// Tried in order, before any decomposition.
  std::vector<const RuleSet*> rules = {};
  int opset = 0;
  /// Whether a refusal reaches the caller, rather than being noted while the walk goes on.
  bool takes_all_or_nothing = false;
  /// Whether `node` may make a number of a NaN in `operand`, otherwise than PyTorch does. May be
  /// null.
  bool (*loses_nan)(const Node& node, ValueId operand) = nullptr;
  /// The most axes that its kernel for an operator takes. Null if there is no limit.
  int64_t (*highest_rank)(const Operator& op) = nullptr;
  /// Whether float64 may be computed in float32 unasked, since only rules and Python floats have
  /// it.
  bool narrows_inner_float64 = false;
  bool has_float8 = false;
  /// See `Builder::skips_empty_calls`.
  bool skips_empty_calls = false;
  /// Whether callers never see the buffers that the model mutates.
  bool hides_state = false;
  /// Whether `--custom-op` can pass an operator through.
  bool has_custom_ops = false;
  /// Whether a NaN that a kernel would lose is added to the outputs, rather than failing the call.
  bool carries_nan = false;
  /// The GPU, NPU or microcontroller that it is for, as data/device_operators.txt names it. Empty
  /// for a CPU.
  std::string_view device = {};
  /// Whether large constants are computed too, since its kernels need an operand that varies.
  bool folds_all_constants = false;

  Choices choices = {};
  Walk walk = {};
};

int target_opset();
bool narrows_inner_float64();
bool has_checks();
bool is_for_device();
const Operator& current_operator();
/// In the schema's order, after promotion.
const Args& current_arguments();
/// The types of the call's results: a primitive's own, or else those of its decomposition.
const Types& result_types();

/// Whether `x` is what a mutated buffer holds when the call starts.
bool is_state(Tensor x);
/// Has the graph's outputs take `better` in place of `x`, which it equals.
void supersede(Tensor x, Tensor better);

/// Warns at the current node, unless `value` turns out to be dead.
void warn_about(Tensor value, Code code, std::string message, std::string help);

}  // namespace pt2c
