#pragma once

// The passes that all formats share.

#include "passes/rewrite.h"

namespace pt2c {

inline constexpr std::string_view kAttention = "aten::scaled_dot_product_attention";

struct Pass {
  /// For `inspect --after`.
  std::string_view name;
  /// Maps a canonical program to another. `canonical` is the target that keeps it so.
  std::function<Lowered(const Program& program, const Target& canonical)> run;
};

/// Gives nothing where it does not apply.
using AttentionKernel = MaybeTensor (*)(const RuleArguments&);

/// Lowers a canonical program to `target`, and keeps its findings.
Lowered finish(const Lowered& canonical, const Target& target, const Rewrite& replace = {},
               std::vector<Attempt>* attempts = nullptr);

/// Replaces attention that was kept whole by what `kernel` gives, if there is one, or else by its
/// formula.
Lowered replace_attention(const Program& program, const Target& canonical, AttentionKernel kernel);
/// Gives convolutions, pools and resizing their images channels-last, and moves each transpose past
/// the operators that take any layout.
Lowered lay_out_channels_last(const Program& program, const Target& canonical);
/// Fuses activations and quantisation into the operators beside them.
Lowered fuse_kernels(const Program& program, const Target& canonical);

}  // namespace pt2c
