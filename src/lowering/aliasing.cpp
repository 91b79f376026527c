#include "lowering/aliasing.h"

#include <algorithm>
#include <optional>

#include "base/text.h"
#include "sym/substitution.h"

namespace pt2c {
namespace {

Aliasing view_if(Truth shares) {
  if (shares == Truth::Unknown) return Aliasing::Unproved;
  return surely(shares) ? Aliasing::View : Aliasing::None;
}

Truth has_same_strides(const Value& a, const Value& b) {
  Truth same_strides = Truth::Yes;
  for (size_t i = 0; i < a.type->shape.size(); ++i) {
    if (a.type->shape[i].is(1)) continue;
    same_strides = same_strides && a.layout->strides[i] == b.layout->strides[i];
  }
  return same_strides;
}

/// Unlike `contiguous`, `to` also minds the strides of axes of size 1. Where they fit either
/// format, it takes the tensor for a contiguous one.
Truth keeps_format(const Node& node, const Value& source, const Value& result) {
  const Shape& strides = source.layout->strides;
  Truth keeps = Truth::Yes;
  for (size_t i = 0; i < strides.size(); ++i)
    keeps = keeps && strides[i] == result.layout->strides[i];
  if (strides.size() > 1 && node.arg("memory_format").text().starts_with("channels_last"))
    keeps = keeps && strides[0] != strides[1];
  return keeps;
}

/// Whether `reshape` finds strides for `result` over the memory of `source`: each run of axes that
/// is contiguous in the source must be a whole run of axes in the result.
Truth is_viewable(const Value& source, const Shape& result) {
  const Shape& sizes = source.type->shape;
  Shape boundaries{1};
  for (size_t i = result.size(); i-- > 0;) boundaries.push_back(boundaries.back() * result[i]);
  Truth viewable = Truth::Yes;
  std::optional<Dim> next_stride;
  Dim inner = 1;
  for (size_t i = sizes.size(); i-- > 0; inner = inner * sizes[i]) {
    if (sizes[i].is(1)) continue;
    const Dim stride = source.layout->strides[i];
    Truth fits = next_stride ? stride == *next_stride : Truth::Yes;
    for (const Dim boundary : boundaries) fits = fits || boundary == inner;
    viewable = viewable && fits;
    next_stride = stride * sizes[i];
  }
  return viewable;
}

/// The aliasing of operators that return their argument in some calls and a copy in others.
std::optional<Aliasing> conditional_aliasing(const Node& node, const Value& source,
                                             const Value& result) {
  const std::string_view name = after(node.op->base_name(), "aten::");
  const bool needs_strides =
      is_one_of(name, "reshape reshape_as flatten ravel contiguous to type_as");
  if (needs_strides && (source.layout == nullptr || result.layout == nullptr))
    return Aliasing::Unproved;
  const bool same_type = source.type->dtype == result.type->dtype &&
                         source.type->shape.size() == result.type->shape.size();
  if (is_one_of(name, "reshape reshape_as flatten"))
    return view_if(is_viewable(source, result.type->shape));
  if (name == "ravel") {
    const Layout dense{contiguous_strides(source.type->shape), 0};
    return view_if(has_same_strides(source, {.type = source.type, .layout = &dense}));
  }
  if (is_one_of(name, "contiguous to type_as")) {
    if (!same_type || node.arg("copy").boolean()) return Aliasing::None;
    // A move to another device copies too, and devices are not kept.
    if (!node.arg("device").is_none() && node.arg("device").text() != "cpu")
      return Aliasing::Unproved;
    return view_if(name == "contiguous" ? has_same_strides(source, result)
                                        : keeps_format(node, source, result));
  }
  if (is_one_of(name, "dropout feature_dropout alpha_dropout feature_alpha_dropout")) {
    return node.arg("train").boolean() && node.arg("p").real() != 0 ? Aliasing::None
                                                                    : Aliasing::View;
  }
  // Only a complex tensor can carry the mark of a conjugation, which is not recorded.
  if (name == "resolve_conj")
    return is_complex(source.type->dtype) ? Aliasing::Unproved : Aliasing::View;
  if (name == "conj_physical")
    return is_complex(source.type->dtype) ? Aliasing::None : Aliasing::View;
  if (name == "sum_to_size") {
    const bool sums = *source.type != *result.type || result.type->shape.empty();
    return sums ? Aliasing::None : Aliasing::View;
  }
  return std::nullopt;
}

/// Views whose schemas do not say so.
bool is_silent_view(const Node& node) {
  return is_one_of(after(node.op->base_name(), "aten::"),
                   "atleast_1d atleast_2d atleast_3d broadcast_tensors meshgrid unsafe_chunk "
                   "unsafe_split unsafe_split_with_sizes _unsafe_view data");
}

/// A damaged archive may have more results than tensors in the list.
bool views_each_operand(const Node& node) {
  if (!node.args.at(0).is(Arg::Kind::List)) return static_cast<bool>(node.args[0].value());
  const Args& operands = node.args[0].items();
  return operands.size() == node.results.size() &&
         std::all_of(operands.begin(), operands.end(),
                     [](const Arg& operand) { return operand.is(Arg::Kind::Value); });
}

/// With one operand and nothing to sum, `einsum` only takes diagonals and permutes.
bool is_einsum_view(const Node& node, const Graph& graph, const Value& result) {
  const Args& operands = node.arg("tensors").items();
  if (operands.size() != 1 || !operands[0].value() || node.results.size() != 1) return false;
  const std::string_view equation = node.arg("equation").text();
  const std::string_view labels = equation.substr(0, equation.find('-'));
  size_t repeats = 0;
  for (size_t i = 0; i < labels.size(); ++i)
    repeats += labels[i] != '.' && labels[i] != ' ' && labels.find(labels[i]) < i ? 1U : 0U;
  return result.type->shape.size() + repeats == graph.type_of(operands[0].value()).shape.size();
}

/// Operators that may share memory in a way that taking the view again would not repeat.
bool aliases_unpredictably(const Node& node) {
  const std::string_view name = after(node.op->base_name(), "aten::");
  if (name == "cartesian_prod") return node.arg("tensors").items().size() == 1;
  if (name == "diff") return node.arg("n").dim().is(0);
  // Their bounds are tensors, which may themselves be written later.
  if (is_one_of(node.op->name, "aten::narrow.Tensor aten::tensor_split.tensor_indices_or_sections"))
    return true;
  return is_one_of(name, "to_dense resolve_neg cpu cuda pin_memory lift");
}

}  // namespace

Aliasing aliasing_of(const Node& node, const Graph& graph) {
  const Signature& signature = node.op->signature;
  const auto result = std::find_if(node.results.begin(), node.results.end(),
                                   [](ValueId id) { return static_cast<bool>(id); });
  if (result == node.results.end() || signature.results.empty()) return Aliasing::None;
  if (node.op->has_tag("inplace_view")) return Aliasing::View;
  if (signature.mutates()) return Aliasing::None;
  if (is_silent_view(node)) return views_each_operand(node) ? Aliasing::View : Aliasing::Unproved;
  if (node.op->name == "aten::einsum")
    return is_einsum_view(node, graph, graph[*result]) ? Aliasing::View : Aliasing::None;
  if (aliases_unpredictably(node)) return Aliasing::Unproved;
  const ValueId source = node.args.empty() ? ValueId() : node.args[0].value();
  if (!source) return Aliasing::None;
  if (const auto decided = conditional_aliasing(node, graph[source], graph[*result]))
    return *decided;
  return signature.results[0].is_aliased ? Aliasing::View : Aliasing::None;
}

bool aliasing_depends_on_strides(const Node& node, const Graph& graph) {
  if (node.args.empty()) return false;  // An unknown overload is held to no schema.
  const std::string_view name = after(node.op->base_name(), "aten::");
  if (name == "to") return !node.arg("memory_format").is_none();
  if (!is_one_of(name, "reshape reshape_as flatten")) return is_one_of(name, "contiguous ravel");
  if (!node.args[0].value() || node.results.empty() || !node.results[0]) return false;
  // No two axes with the same stride can merge.
  const Value& source = graph[node.args[0].value()];
  const Layout apart{Shape(source.type->shape.size(), 1), 0};
  return !surely(
      is_viewable({.type = source.type, .layout = &apart}, graph.type_of(node.results[0]).shape));
}

Shape sizes_that_make_a_view(const Node& node, const Graph& graph) {
  if (!aliasing_depends_on_strides(node, graph) || !node.results.at(0)) return {};
  const auto is_view_at = [&](const std::vector<const Atom*>& ones) {
    std::array values = {graph[node.args[0].value()], graph[node.results[0]]};
    std::array<Type, 2> types;
    std::array<Layout, 2> layouts;
    for (size_t i = 0; i < values.size(); ++i) {
      if (values[i].layout == nullptr) return false;
      values[i].type = &(types[i] = *values[i].type);
      values[i].layout = &(layouts[i] = *values[i].layout);
      for (Shape* sizes : {&types[i].shape, &layouts[i].strides}) {
        for (Dim& size : *sizes) size = with_one_for(ones, size);
      }
    }
    return conditional_aliasing(node, values[0], values[1]) != Aliasing::None;
  };
  Shape sizes;
  std::vector<const Atom*> all;
  Dim count = 1;
  for (const Dim size : graph.type_of(node.args[0].value()).shape) {
    const std::vector<const Atom*> symbols = symbols_in(size);
    if (symbols.empty() || size.range().min > 1) continue;
    if (is_view_at(symbols)) sizes.push_back(size);
    all.insert(all.end(), symbols.begin(), symbols.end());
    count = count * size;
  }
  return sizes.empty() && !all.empty() && is_view_at(all) ? Shape{count} : sizes;
}

ValueId viewed_by(const Node& view, ValueId result) {
  const Arg& operand = view.args.at(view.op->name == "aten::einsum" ? 1 : 0);
  if (!operand.is(Arg::Kind::List)) return operand.value();
  const size_t position = position_of(view, result);
  return position < operand.items().size() ? operand.items()[position].value() : ValueId();
}

size_t position_of(const Node& node, ValueId result) {
  // Results are numbered in turn, unless some are missing.
  const size_t likely = node.results.empty() ? 0 : result.index - node.results[0].index;
  if (likely < node.results.size() && node.results[likely] == result) return likely;
  return static_cast<size_t>(std::find(node.results.begin(), node.results.end(), result) -
                             node.results.begin());
}

}  // namespace pt2c
