#pragma once

#include "passes/rewrite.h"

namespace pt2c {

/// Maps a canonical program to another. `canonical` is the target that keeps it so.
using Pass = Lowered (*)(const Program& program, const Target& canonical);

/// Stops halfway to `target`: lowers `source` to a canonical program, and runs `passes` on that.
/// An operator stays whole if a fusion looks for it, or `target` or `delegate` has a rule for it.
Lowered canonicalise(const Program& source, const Target& target, const Target& delegate,
                     std::span<const Pass> passes, std::vector<Attempt>* attempts = nullptr);

/// Gives convolutions, pools and resizing their images channels-last, and moves each transpose past
/// the operators that take any layout.
Lowered lay_out_channels_last(const Program& program, const Target& canonical);
/// Fuses activations and quantisation into the operators beside them.
Lowered fuse_kernels(const Program& program, const Target& canonical);

}  // namespace pt2c
