#pragma once

// What GPUs, NPUs and microcontrollers need in any format. A device picks among these families, and
// they are tried before its format's rules.

#include "ops/nn/attention_operands.h"
#include "pipeline/pipeline.h"

namespace pt2c::accelerators {

/// Computes int64 in int32, unless that may overflow.
void add_int32_rules(RuleSet& rules);
/// Masks that stay within the range of float16.
void add_float16_mask_rules(RuleSet& rules);
/// Those, and attention and norms that do.
void add_float16_rules(RuleSet& rules);
/// The same for the norms that some formats have a kernel for.
void add_float16_norm_rules(RuleSet& rules);
/// For a device that has no sort.
void add_sorting_rules(RuleSet& rules);
/// Sums by index, and mixtures of experts, with static sizes.
void add_routing_rules(RuleSet& rules);
/// For a device without the error function.
void add_erf_rules(RuleSet& rules);
/// For one that has no power, or none of a negative base.
void add_power_rules(RuleSet& rules);
/// For one whose only logic is `and` and `not`.
void add_logic_rules(RuleSet& rules);

/// The int32 that the int64 `x` is a copy of or provably fits; else `x`.
Tensor narrowed(Tensor x);

/// The int32 `x` as an int64, which `narrowed` looks through.
Tensor widened(Tensor x);

/// Appends a cast to a canonical graph.
void add_cast(Graph& graph, ValueId from, ValueId to);
/// Has a canonical program take in the dtype `taken` each input of the dtype `given`.
/// `with_updates`, its state and the new values of mutated inputs get that dtype too.
void take_inputs_as(Program& program, DType given, DType taken, bool with_updates = true);
/// An output that needs 64 bits keeps them.
void give_int32_outputs(Graph& lowered);

/// Keeps the mask of `in` within the range of float16.
void limit_mask(AttentionOperands& in, MaybeTensor mask);

/// Has `recipe` lower for `device`, which takes at most 4 axes and no int64.
void adapt(Recipe& recipe, std::string_view device, const RuleSet& rules);

}  // namespace pt2c::accelerators
