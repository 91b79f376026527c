#include "lowering/many_views.h"

#include <algorithm>

#include "base/text.h"
#include "lowering/aliasing.h"
#include "lowering/write_back.h"
#include "ops/ops.h"

namespace pt2c {
namespace {

enum class Kind : uint8_t { Other, Rows, Ranges, Reshaped, Expanded };

Kind kind_of(const Node& view) {
  // Up to here, one split of the target's is better than a slice for each part.
  constexpr size_t kFewResults = 16;
  if (view.results.size() <= kFewResults) return Kind::Other;
  const std::string_view name = after(view.op->base_name(), "aten::");
  if (name == "unbind") return Kind::Rows;
  if (name == "broadcast_tensors") return Kind::Expanded;
  if (is_one_of(name, "atleast_1d atleast_2d atleast_3d")) return Kind::Reshaped;
  const bool cuts = is_one_of(name,
                              "chunk split split_with_sizes unsafe_chunk unsafe_split "
                              "unsafe_split_with_sizes tensor_split vsplit hsplit dsplit");
  return cuts ? Kind::Ranges : Kind::Other;
}

int64_t axis_of(const Node& view, Tensor base) {
  const std::string_view name = view.op->base_name();
  if (name == "aten::vsplit" || base.rank() == 1) return 0;
  if (name == "aten::hsplit") return 1;
  if (name == "aten::dsplit") return 2;
  return wrap_axis(fixed(view.arg("dim").dim(), "an axis"), base.rank());
}

}  // namespace

std::pair<Arg, Arg> ManyViews::bounds(const Node& view, size_t position, int64_t axis) {
  if (const Arg& given = view.arg("indices"); given.is(Arg::Kind::List)) {
    const auto place = [&](size_t i) {
      return i < given.items().size() ? translate_(given.items()[i]) : Arg();
    };
    return {position == 0 ? Arg() : place(position - 1), place(position)};
  }
  Shape& cuts = cuts_.try_emplace(&view, Shape{0}).first->second;
  while (cuts.size() <= position + 1) {
    const ValueId part = view.results[cuts.size() - 1];
    require(part && axis < std::ssize(source_.type_of(part).shape), "a part has no recorded size");
    cuts.push_back(cuts.back() + source_.type_of(part).shape[static_cast<size_t>(axis)]);
  }
  return {cuts[position], cuts[position + 1]};
}

MaybeTensor ManyViews::take(const Node& view, ValueId result, Tensor base) {
  const Kind kind = kind_of(view);
  if (kind == Kind::Other) return std::nullopt;
  const Shape& shape = source_.type_of(result).shape;
  if (kind == Kind::Reshaped) return reshape(base, shape);
  if (kind == Kind::Expanded) return expand(base, shape);
  const int64_t axis = axis_of(view, base);
  const size_t position = position_of(view, result);
  if (kind == Kind::Rows) return select(base, axis, Dim(position));
  const auto [start, end] = bounds(view, position, axis);
  return call("aten::slice.Tensor", {base, axis, start, end});
}

MaybeTensor ManyViews::put_back(const Node& view, ValueId result, Tensor base, Tensor part) {
  const Kind kind = kind_of(view);
  if (kind == Kind::Other) return std::nullopt;
  const size_t position = position_of(view, result);
  if (kind == Kind::Reshaped || kind == Kind::Expanded)
    return write_back({view, base, {}, source_[result], position, {}}, part);
  if (part.numel().is(0)) return base;
  const int64_t axis = axis_of(view, base);
  if (kind == Kind::Rows) return call("aten::select_scatter", {base, part, axis, Dim(position)});
  const auto [start, end] = bounds(view, position, axis);
  return call("aten::slice_scatter", {base, part, axis, start, end});
}

}  // namespace pt2c
