#pragma once

// The one way from an archive's graph to a format's. A format says what it takes, in a Recipe. The
// pipeline owns the order of the passes, the quantiser, delegation and the fallback.

#include <memory>
#include <span>

#include "partition/delegation.h"
#include "passes/passes.h"
#include "passes/quantize_weights.h"
#include "pt2c/convert.h"

namespace pt2c {

struct Device;
struct Format;

struct NamedProgram {
  /// Empty for a lone model, which gets the format's usual name.
  std::string name;
  const Program* program;
};

/// What a command wants to learn about a compilation, or to try in it. None changes a result but
/// `excluded`.
struct Inquiry {
  /// Gets each rule that is tried.
  std::vector<Attempt>* attempts = nullptr;
  /// Their nodes stay outside the delegate.
  Origins excluded = {};
  /// Is asked where it would run each node, if the options select no device.
  const Device* device = nullptr;
  /// Sees the program after each pass. A pass that has to be run again is shown again.
  std::function<void(std::string_view pass, const Program&)> after_pass = {};
};

/// The names of the first and the last step, which every recipe with passes has.
inline constexpr std::string_view kFirstPass = "canonicalise";
inline constexpr std::string_view kLastPass = "lower";

/// What a format takes, for one method and under the user's options.
struct Recipe {
  enum class Passes : uint8_t {
    /// A single walk lowers the archive's graph, unless weights are to be quantised.
    Skipped,
    /// If the passes fail, a single walk serves, with a warning.
    Preferred,
    /// An option depends on them.
    Required,
  };

  Target target;
  Passes passes = Passes::Preferred;
  /// The user's own rules.
  Override user_rules = {};
  /// Whether the proved no-ops of a quantised model go.
  bool drops_no_ops = false;
  /// For a target that has no rule for attention as a whole.
  AttentionKernel attention_kernel = nullptr;
  /// Whether its kernels take images channels-last, and the calls of ops/fused.h.
  bool has_fused_kernels = false;
  /// Whether only the canonical graph is searched for lost NaNs, as its kernels hide where one
  /// arises.
  bool checks_nan_once = false;
  /// Its own passes, before and after those for such kernels.
  std::vector<Pass> early_passes = {};
  std::vector<Pass> late_passes = {};
  const Target* delegate = nullptr;

  /// Lowers the canonical program, where `finish` alone would not do.
  std::function<Lowered(const Lowered& canonical, const Target&, const Delegation&)> lower = {};
  /// Completes what was lowered, with or without passes. It may add findings.
  std::function<void(Lowered&)> complete = {};
};

/// Whether no size of an input is dynamic.
bool has_static_inputs(const Program& source);

/// Serves all the methods of one output.
class Pipeline {
 public:
  /// Throws an Error if the options do not go together.
  Pipeline(const Format& format, std::span<const NamedProgram> methods, ConvertOptions options,
           Inquiry inquiry);

  const ConvertOptions& options() const { return options_; }
  std::vector<Attempt>* attempts() const { return inquiry_.attempts; }
  const Origins& excluded() const { return inquiry_.excluded; }
  /// The names of the buffers that one method mutates and another has too.
  const std::set<std::string_view>& shared_state() const { return shared_state_; }
  /// About the methods together.
  const std::vector<Finding>& findings() const { return findings_; }
  /// Null unless weights are to be quantised.
  const std::shared_ptr<WeightQuantizer>& quantizer() const { return quantizer_; }

  Delegated lower(const Program& source, Recipe recipe) const;
  /// For a trial, of which the inquiry should hear nothing.
  Pipeline unobserved() const;
  /// Where the device would run each node. Empty without one, and after errors.
  Delegation place(const Lowered& lowered) const;

 private:
  Target configured(Target target) const;
  std::vector<Pass> passes_of(const Program& source, const Recipe& recipe) const;
  Lowered quantize(const Program& source, const Program& program, Target canonical) const;
  Lowered canonicalise(const Program& source, const Recipe& recipe) const;
  Delegated with_passes(const Program& source, const Recipe& recipe) const;
  Delegated in_one_walk(const Program& source, const Recipe& recipe) const;
  Lowered completed(Lowered lowered, const Recipe& recipe) const;
  void show(std::string_view pass, const Lowered& lowered) const;

  const Format* format_;
  ConvertOptions options_;
  Inquiry inquiry_;
  const Device* device_;
  std::set<std::string_view> shared_state_;
  std::vector<Finding> findings_;
  std::shared_ptr<WeightQuantizer> quantizer_;
};

}  // namespace pt2c
