#pragma once

#include "passes/rewrite.h"

namespace pt2c {

inline constexpr std::string_view kAttention = "aten::scaled_dot_product_attention";

/// Maps a canonical program to another. `canonical` is the target that keeps it so.
using Pass = std::function<Lowered(const Program& program, const Target& canonical)>;

/// What a back end wants done between the archive and its own rules.
struct MiddleEnd {
  const Fusions* fusions = nullptr;
  /// Has rules too, if it is not null.
  const Target* delegate = nullptr;
  /// Whether attention stays whole even if there is no rule for it.
  bool keeps_attention = false;
  std::vector<Pass> passes = {};
  Override override = {};
};

/// Stops halfway to `target`: lowers `source` to a canonical program, and runs the passes on that.
/// An operator stays whole if a fusion looks for it, or the target or its delegate has a rule for
/// it.
Lowered canonicalise(const Program& source, const Target& target, const MiddleEnd& plan,
                     std::vector<Attempt>* attempts = nullptr);
/// Lowers what `canonicalise` gave, and keeps its findings.
Lowered finish(const Lowered& canonical, const Target& target, const Rewrite& replace = {},
               std::vector<Attempt>* attempts = nullptr);

/// The warning for a model that converts in a single walk, but `failed` on this way.
Finding written_plainly(const Lowered& failed);

/// Replaces attention that was kept whole by what `kernel` gives, or else by its formula.
Lowered replace_attention(const Program& program, const Target& canonical,
                          MaybeTensor (*kernel)(const RuleArguments&));
Lowered spell_out_attention(const Program& program, const Target& canonical);
/// Gives convolutions, pools and resizing their images channels-last, and moves each transpose past
/// the operators that take any layout.
Lowered lay_out_channels_last(const Program& program, const Target& canonical);
/// Fuses activations and quantisation into the operators beside them.
Lowered fuse_kernels(const Program& program, const Target& canonical);

}  // namespace pt2c
