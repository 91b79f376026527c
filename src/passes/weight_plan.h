#pragma once

// Which type each weight of a canonical graph gets.

#include <set>

#include "ir/compress.h"
#include "ir/program.h"
#include "passes/weight_uses.h"
#include "pt2c/output.h"

namespace pt2c {

/// What a format's kernels ask of quantised weights.
struct WeightFormats {
  /// Whose they are, for messages.
  std::string_view kernels = {};
  int least_int4_group = 16;
  bool has_signed_scales = true;
  bool has_float16_scales = false;
  bool has_one_int8_scale_per_row = false;
  bool ties_need_int8 = false;
  bool embeddings_need_int8 = false;
  /// Whether a convolution keeps its weights narrow only if it rounds its input to 8 bits too.
  bool convolves_dynamically = false;
  /// What the file takes for the scale of a group.
  int scale_bytes = 2;

  // These are for quantised activations.

  /// The largest quantised weight of a layer that is not depthwise.
  int largest_weight = 127;
  /// Whether a linear layer can take integers and give floats.
  bool has_float_results = false;
};

struct QuantizeOptions : WeightFormats {
  /// Of linear layers and convolutions. Empty if another pass quantises those.
  std::optional<WeightType> type = WeightType::Int4;
  int64_t group = 32;
  /// Whether the wider types are choices too.
  bool offers_wider_types = false;
};

/// `--keep`: patterns for modules and weights, each perhaps with a type.
class KeptModules {
 public:
  struct Pattern {
    std::string text;
    /// Empty if they stay as they are.
    std::optional<WeightType> type;
  };

  /// Throws an Error for a type that there is not.
  explicit KeptModules(const std::vector<std::string>& given);

  /// The last that names the weight, or the module of one of its layers; or null.
  const Pattern* find(std::string_view weight, std::span<const Node* const> layers);
  /// Throws an Error if a pattern has matched nothing.
  void require_all_used() const;

 private:
  std::vector<Pattern> patterns_;
  std::set<const Pattern*> used_;
};

struct PlannedWeight {
  struct Choice {
    /// 32 for a weight that stays as it is.
    int bits;
    GroupFormat format;
    uint64_t bytes;
  };

  ValueId id;
  std::string name;
  WeightUses uses;
  /// With a row for each output channel.
  Constant matrix;
  /// The smallest first.
  std::vector<Choice> choices = {};
  size_t chosen = 0;
  /// If it is left as it is.
  std::string_view reason = "it has too much effect on the outputs";
  /// Set where samples have chosen them, with the share of the layer's result that is lost.
  std::optional<GroupedCodes> codes = {};
  std::optional<double> error = {};

  const Choice& choice() const { return choices[chosen]; }
  /// For each column, how much its error counts if there are no samples. May be empty.
  std::vector<float> importance() const;
};

/// `source` is the archive's program, and `graph` a canonical form of it.
std::vector<PlannedWeight> plan_weights(const Program& source, const Graph& graph,
                                        const QuantizeOptions& options, KeptModules& kept);

/// With the axes after its first merged.
Constant as_matrix(const Constant& weight);
/// The path of the layer's module, or else the name of its weight.
std::string layer_name(const Graph& graph, const Node& layer, ValueId weight);
/// Whether the convolution is a linear layer at each place.
bool is_pointwise(const Graph& graph, const Node& convolution);

std::string_view name_of(WeightType type);
/// Such as `int4`. Throws an Error that lists the names if there is none.
WeightType weight_type_named(std::string_view name);

}  // namespace pt2c
