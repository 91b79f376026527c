#include "passes/weight_plan.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "base/checked.h"
#include "base/text.h"
#include "ops/calls.h"
#include "pt2c/error.h"

namespace pt2c {
namespace {

using Choice = PlannedWeight::Choice;

bool is_lookup(const Node* layer) { return layer->op->name == "aten::index_select"; }
bool is_convolution(const Node* layer) { return layer->op->name == "aten::convolution"; }

/// A pattern may name any run of the dotted parts of a path.
bool names_part_of(const std::string& pattern, std::string_view path) {
  return matches_wildcards("*." + pattern + ".*", fmt::format(".{}.", path));
}

/// Whether float16 would lose the digits of its largest element, or of a scale for that. For most
/// weights, the first rows tell.
bool is_tiny(const Constant& weight) {
  const std::optional<Constant> rows =
      weight.sliced(0, 0, std::min<int64_t>(weight.sizes[0], 4), 1);
  float largest = 0;
  const auto look_at = [&](Bytes chunk) {
    for (size_t at = 0; at + sizeof largest <= chunk.size(); at += sizeof largest) {
      float each = 0;
      std::memcpy(&each, chunk.data() + at, sizeof each);
      largest = std::fmax(largest, std::fabs(each));
    }
  };
  constexpr float kTiny = 0x1p-9F;
  if (rows) rows->cast_to(DType::Float32).stream_unchecked(look_at);
  if (largest < kTiny) weight.cast_to(DType::Float32).stream_unchecked(look_at);
  return largest < kTiny && largest > 0;
}

/// What is looked up and not learned, such as rotary angles, or holds ids, must stay exact.
bool is_table(const Graph& graph, ValueId weight, const WeightUses& uses,
              const std::set<const Storage*>& learned) {
  const auto decides = [&](const Node* layer) {
    return graph[layer->results[0]].demand.reaches_jump;
  };
  return std::ranges::all_of(uses.layers, is_lookup) &&
         (!learned.contains(graph.constant_of(weight)->storage.get()) ||
          std::ranges::any_of(uses.layers, decides));
}

/// Why its weight cannot get that type, or nothing.
std::string_view objection_to(const Graph& graph, const Node& layer, WeightType type,
                              const WeightFormats& formats) {
  if (!is_convolution(&layer)) return {};
  const calls::Convolution conv{layer.args};
  const Shape& input = graph.type_of(conv.input.value()).shape;
  if (type == WeightType::Float16)
    return formats.convolves_dynamically ? "the runtime takes no float16 convolution" : "";
  if (conv.is_transposed || input.size() > 4) return "it is transposed, or over three axes";
  if (!conv.groups.is(1) && input[1].is(conv.groups)) return "it is depthwise, and so small";
  if (!formats.convolves_dynamically || is_pointwise(graph, layer)) return {};
  const bool has_kernel = conv.groups.is(1) && input[0].is(1) &&
                          !product(graph.type_of(conv.weight.value()).shape)
                               .is(input[1] * graph.type_of(layer.results[0]).shape[1]);
  return has_kernel ? "" : "the runtime has no kernel for its batch, stride or groups";
}

Choice choice_of(WeightType type, const PlannedWeight& planned, const Graph& graph,
                 const QuantizeOptions& options) {
  const Constant& weight = planned.matrix;
  const WeightUses& uses = planned.uses;
  if (type == WeightType::Float16) return {16, {}, 2 * static_cast<uint64_t>(weight.numel())};
  const bool is_filter = std::ranges::any_of(uses.layers, [&](const Node* layer) {
    return is_convolution(layer) && !(options.convolves_dynamically && is_pointwise(graph, *layer));
  });
  const bool needs_bytes =
      type == WeightType::Int8 || is_convolution(uses.layers[0]) ||
      (uses.gives_shared_values && !options.offers_wider_types) ||
      (uses.is_tied && options.ties_need_int8) ||
      (options.embeddings_need_int8 && std::ranges::any_of(uses.layers, is_lookup)) ||
      (options.has_float16_scales && is_tiny(weight));
  const bool is_by_row = is_filter || (needs_bytes && options.has_one_int8_scale_per_row);
  const GroupFormat format{
      needs_bytes ? 8 : 4,
      is_by_row ? static_cast<int64_t>(align_up(weight.sizes[1], kGroupLanes)) : options.group,
      options.has_signed_scales, options.has_float16_scales && !is_by_row};
  const int64_t groups = weight.sizes[0] * ((weight.sizes[1] + format.group - 1) / format.group);
  return {format.bits, format,
          static_cast<uint64_t>(
              groups * (format.group * format.bits / 8 + (is_by_row ? 4 : options.scale_bytes)))};
}

void add_choices(PlannedWeight& planned, std::optional<WeightType> type, bool may_widen,
                 const Graph& graph, const QuantizeOptions& options) {
  const Constant& weight = planned.matrix;
  const Choice as_it_is{
      32, {}, static_cast<uint64_t>(weight.numel()) * info(weight.stored_dtype()).bytes};
  std::string_view objection = type ? "" : "it is kept";
  for (const Node* layer : planned.uses.layers) {
    if (objection.empty()) objection = objection_to(graph, *layer, type.value(), options);
  }
  if (objection.empty() && type == WeightType::Float16 &&
      (weight.dtype != DType::Float32 || is_tiny(weight))) {
    objection = "it is narrow already, or too small for float16";
  }
  if (objection.empty()) {
    const Choice least = choice_of(type.value(), planned, graph, options);
    if (least.bytes < as_it_is.bytes || least.bits == 16) planned.choices = {least};
    if (planned.choices.empty()) objection = "it would be no smaller";
  }
  if (!objection.empty()) planned.reason = objection;
  if (objection.empty() && may_widen && planned.choices[0].bits == 4)
    planned.choices.push_back(choice_of(WeightType::Int8, planned, graph, options));
  if (!objection.empty() || may_widen) planned.choices.push_back(as_it_is);
}

}  // namespace

KeptModules::KeptModules(const std::vector<std::string>& given) {
  for (const std::string& text : given) {
    Pattern& pattern = patterns_.emplace_back(Pattern{std::string(before(text, "=")), {}});
    if (contains(text, "=") && after(text, "=") != "float32")
      pattern.type = weight_type_named(after(text, "="));
  }
}

const KeptModules::Pattern* KeptModules::find(std::string_view weight,
                                              std::span<const Node* const> layers) {
  const Pattern* found = nullptr;
  for (const Pattern& pattern : patterns_) {
    const auto is_in_module = [&](const Node* layer) {
      return layer->origin != nullptr &&
             names_part_of(pattern.text, std::string(layer->origin->module_path()) + ".weight");
    };
    if (names_part_of(pattern.text, weight) || std::ranges::any_of(layers, is_in_module))
      used_.insert(found = &pattern);
  }
  return found;
}

void KeptModules::require_all_used() const {
  for (const Pattern& pattern : patterns_) {
    if (used_.contains(&pattern)) continue;
    throw Error(fmt::format("--keep {} names no linear layer, convolution or embedding",
                            printable(pattern.text)),
                "give a part of a module's path, such as lm_head or 'layers.*.mlp'");
  }
}

/// An input that the norm before it makes large multiplies the error of its weights.
std::vector<float> PlannedWeight::importance() const {
  const Constant* gain = uses.input_gain;
  if (gain == nullptr) return {};
  const std::vector<Element> gains = gain->elements();
  double mean = 0;
  for (const Element each : gains)
    mean += each.real * each.real / static_cast<double>(gains.size());
  if (!std::isnormal(mean)) return {};
  constexpr double kLeast = 0.01;
  std::vector<float> importance;
  importance.reserve(gains.size());
  for (const Element each : gains)
    importance.push_back(static_cast<float>(each.real * each.real / mean + kLeast));
  return importance;
}

std::vector<PlannedWeight> plan_weights(const Program& source, const Graph& graph,
                                        const QuantizeOptions& options, KeptModules& kept) {
  std::set<const Storage*> learned;
  for (const Input& input : source.inputs) {
    if (const Constant* weight = source.graph.constant_of(input.value.value());
        weight != nullptr && input.role == Input::Role::Parameter) {
      learned.insert(weight->storage.get());
    }
  }
  std::vector<PlannedWeight> all;
  for (auto [index, uses] : weight_uses(graph)) {
    const ValueId id(index);
    if (is_table(graph, id, uses, learned)) continue;
    const KeptModules::Pattern* pattern = kept.find(graph[id].name, uses.layers);
    if (!options.type && pattern == nullptr) {
      std::erase_if(uses.layers, std::not_fn(is_lookup));
      uses.is_tied = false;
      if (uses.layers.empty()) continue;
    }
    PlannedWeight& planned = all.emplace_back(PlannedWeight{
        id, layer_name(graph, *uses.layers[0], id), uses, as_matrix(*graph.constant_of(id))});
    add_choices(planned,
                pattern != nullptr ? pattern->type : options.type.value_or(WeightType::Int8),
                pattern == nullptr && options.offers_wider_types, graph, options);
  }
  return all;
}

Constant as_matrix(const Constant& weight) {
  const Ints sizes{weight.sizes[0], weight.numel() / weight.sizes[0]};
  if (std::optional<Constant> view = weight.reshaped(sizes)) return *view;
  return Constant::from_bytes(weight.dtype, sizes, weight.bytes());
}

std::string layer_name(const Graph& graph, const Node& layer, ValueId weight) {
  const std::string_view module = layer.origin != nullptr ? layer.origin->module_path() : "";
  return std::string(module.empty() ? graph[weight].name : module);
}

bool is_pointwise(const Graph& graph, const Node& convolution) {
  const calls::Convolution conv{convolution.args};
  const Shape& weight = graph.type_of(conv.weight.value()).shape;
  return product(weight).is(weight[0] * weight[1]) && conv.groups.is(1) && !conv.is_transposed &&
         product(conv.stride).is(1) &&
         std::ranges::all_of(conv.padding, [](Dim each) { return each.is(0); });
}

std::string_view name_of(WeightType type) {
  constexpr std::string_view kNames[] = {"float16", "int8", "int4"};
  return kNames[static_cast<size_t>(type)];
}

WeightType weight_type_named(std::string_view name) {
  for (const WeightType type : {WeightType::Float16, WeightType::Int8, WeightType::Int4}) {
    if (name == name_of(type)) return type;
  }
  throw Error(fmt::format("weights cannot be quantised to `{}`", name),
              "use float16, int8 or int4");
}

}  // namespace pt2c
