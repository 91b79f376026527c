#pragma once

// The layout and the dtypes in which a model meets its caller.

#include "passes/passes.h"

namespace pt2c::litert {

/// A pass after which the inputs and outputs of these names are channels-last. Throws an Error for
/// a name that is no image's.
Pass with_channels_last(std::vector<std::string> names);

/// LiteRT loads no variable with more axes.
inline constexpr size_t kHighestStateRank = 6;
/// A pass after which state beyond that has one axis.
Lowered with_flat_state(Program program, const Target& canonical);

/// Has a lowered program take the codes that it would quantise its inputs to, and give those that
/// it would dequantise. Returns an error for each float that remains.
std::vector<Finding> use_integer_io(Program& lowered);

/// Has a uint8 input that is only given a scale take that scale itself, with no operator for it.
void declare_unsigned_inputs(Program& lowered);

/// A signature runner resizes an input to whatever it is given. This has a call fail unless each
/// static input has its own shape, with operators that accelerators take too.
void hold_inputs_to_their_shapes(Program& lowered);

/// The GPU accelerator gives wrong values for an output that an operator reads too. This gives such
/// an output a reshape of its own.
void separate_outputs(Graph& lowered);

/// XNNPACK dequantises a constant for its own operators, and leaves an output that is one unset.
/// This multiplies such an output by 1.
void compute_dequantized_outputs(Graph& lowered);

/// The GPU takes just one run of operators. This moves those that read only constants, which it
/// rejects, before all others.
void compute_constants_first(Graph& lowered);

}  // namespace pt2c::litert
