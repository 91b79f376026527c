#include "lowering/write_back.h"

#include "base/text.h"
#include "ops/ops.h"

namespace pt2c {
namespace {

constexpr std::string_view kKeepingOrder =
    "_unsafe_view alias alpha_dropout atleast_1d atleast_2d atleast_3d conj_physical contiguous "
    "data detach dropout feature_alpha_dropout feature_dropout flatten lift_fresh positive ravel "
    "reshape reshape_as resolve_conj squeeze sum_to_size to type_as unflatten unsqueeze "
    "view view_as";
constexpr std::string_view kOwnInverse =
    "adjoint conj _conj _neg_view matrix_H mH mT numpy_T swapaxes swapdims t transpose";
constexpr std::string_view kSplitting =
    "chunk split split_with_sizes unsafe_chunk unsafe_split unsafe_split_with_sizes";
constexpr std::string_view kExpanding = "broadcast_tensors broadcast_to expand expand_as meshgrid";
constexpr std::string_view kMayOverlap = "_reshape_alias as_strided resize resize_as set unfold";

[[noreturn]] void refuse_view(std::string_view which) {
  throw Refusal{"it writes through a view " + std::string(which), kUnprovedAliasing};
}

int64_t integer(const Arg& arg) { return fixed(arg.dim(), "an axis"); }

/// No two elements meet if each stride steps past all that the strides up to its own can reach.
bool may_overlap(const Value& view) {
  if (view.layout == nullptr) return true;
  const Shape& sizes = view.type->shape;
  const Shape& strides = view.layout->strides;
  for (size_t i = 0; i < sizes.size(); ++i) {
    Dim reach = 0;
    for (size_t j = 0; j < sizes.size(); ++j) {
      if (j != i && possibly(strides[j] <= strides[i])) reach = reach + (sizes[j] - 1) * strides[j];
    }
    if (possibly(sizes[i] > 1 && strides[i] <= reach)) return true;
  }
  return false;
}

MaybeTensor write_complex_back(std::string_view name, Tensor base, Tensor part) {
  if (name == "view_as_real") return call("aten::view_as_complex", {part});
  if (name == "view_as_complex") return call("aten::view_as_real", {part});
  if (!is_complex(base.dtype())) return std::nullopt;
  if (name == "real") return call("aten::complex", {part, call("aten::imag", {base})});
  if (name == "imag") return call("aten::complex", {call("aten::real", {base}), part});
  return std::nullopt;
}

/// For the views that show one range of one axis.
MaybeTensor write_range_back(std::string_view name, const TakenView& view, Tensor part) {
  const Tensor base = view.base;
  const auto replace = [&](int64_t axis, Dim start) {
    return call("aten::slice_scatter", {base, part, axis, start, start + part.size(axis)});
  };
  if (name == "unbind")
    return call("aten::select_scatter", {base, part, view.args[1], Dim(view.position)});
  if (name == "narrow" && !view.args[2].value() && surely(view.args[2].dim() >= 0))
    return replace(integer(view.args[1]), view.args[2].dim());
  if (!is_one_of(name, kSplitting)) return std::nullopt;
  const int64_t axis = integer(view.args[2]);
  const Tensors parts = view.take(base);
  Dim start = 0;
  for (size_t i = 0; i < view.position; ++i) start = start + parts.at(i).size(axis);
  return replace(axis, start);
}

/// The operator that takes the base, the part, and then the view's own arguments.
std::string_view scatter_twin(std::string_view name) {
  if (name == "select") return "aten::select_scatter";
  if (name == "slice") return "aten::slice_scatter";
  return is_one_of(name, "diagonal linalg_diagonal") ? "aten::diagonal_scatter" : "";
}

}  // namespace

Tensor write_back(const TakenView& view, Tensor part) {
  const Tensor base = view.base;
  std::string_view name = after(view.node.op->base_name(), "aten::");
  if (view.node.op->has_tag("inplace_view")) name.remove_suffix(1);
  if (const MaybeTensor whole = write_complex_back(name, base, part)) return *whole;
  if (part.dtype() != base.dtype()) refuse_view("that changes the meaning of the elements");
  if (part.numel().is(0)) return base;
  const bool expands = is_one_of(name, kExpanding);
  if ((expands || is_one_of(name, kMayOverlap)) && may_overlap(view.recorded))
    refuse_view("whose elements may overlap");

  if (is_one_of(name, kKeepingOrder) || expands) return reshape(part, base.shape());
  if (is_one_of(name, kOwnInverse)) return view.take(part).at(0);
  if (name == "permute")
    return call("aten::movedim.intlist", {part, axis_range(0, part.rank()), view.args[1]});
  if (is_one_of(name, "movedim moveaxis"))
    return call(view.node.op->name, {part, view.args[2], view.args[1]});
  if (const std::string_view twin = scatter_twin(name); !twin.empty()) {
    Args args = view.args;
    args.insert(args.begin() + 1, part);
    return call(twin, args);
  }
  if (const MaybeTensor whole = write_range_back(name, view, part)) return *whole;
  // Any other view tells where its elements come from when it is applied to their positions.
  const Tensor positions = view.take(reshape(iota(base.numel()), base.shape())).at(view.position);
  return call("aten::put", {base, positions, part});
}

}  // namespace pt2c
