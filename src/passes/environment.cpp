#include "passes/environment.h"

#include <algorithm>

#include "base/text.h"
#include "ops/ops.h"

namespace pt2c {
namespace {

[[noreturn]] void refuse_aliasing(std::string reason) {
  throw Refusal{std::move(reason), kUnprovedAliasing};
}

Tensor unpermute(Tensor x, const Arg& axes) {
  Ints inverse(axes.items().size());
  for (size_t i = 0; i < inverse.size(); ++i) {
    inverse[static_cast<size_t>(x.wrap(axes.items()[i].dim().constant_term()))] =
        static_cast<int64_t>(i);
  }
  return permute(x, inverse);
}

/// `base`, with the elements that `view` shows replaced by `part`. `take` applies the view.
Tensor scatter_back(const Node& view, Args args, Tensor base, Tensor part,
                    const std::function<Tensor(Tensor)>& take) {
  std::string_view name = after(view.op->base_name(), "aten::");
  if (view.op->has_tag("inplace_view")) name.remove_suffix(1);
  if (name == "view_as_real") return call("aten::view_as_complex", {part});
  if (name == "view_as_complex") return call("aten::view_as_real", {part});
  if (part.dtype() != base.dtype() ||
      (is_complex(base.dtype()) && is_one_of(name, "conj _conj mH adjoint matrix_H")) ||
      name == "_neg_view") {
    refuse_aliasing("it writes through a view that changes the meaning of the elements");
  }
  const bool keeps_count = part.numel().is(base.numel());
  if (is_one_of(name,
                "view view_as reshape reshape_as flatten unflatten ravel squeeze unsqueeze alias "
                "detach contiguous to type_as lift_fresh dropout") ||
      (keeps_count && is_one_of(name, "expand expand_as broadcast_to"))) {
    return reshape(part, base.shape());
  }
  if (is_one_of(
          name,
          "expand expand_as broadcast_to unfold as_strided _reshape_alias resize resize_as set")) {
    refuse_aliasing("it writes through a view whose elements may overlap");
  }
  if (is_one_of(name, "t transpose swapaxes swapdims mT numpy_T")) return take(part);
  if (name == "permute") return unpermute(part, args[1]);
  if (name == "select" || name == "slice") {
    args.insert(args.begin() + 1, part);
    args[0] = base;
    return call(name == "select" ? "aten::select_scatter" : "aten::slice_scatter", args);
  }
  // Any other view tells where its elements come from when it is applied to their positions.
  const Tensor positions = flatten(take(reshape(iota(base.numel()), base.shape())));
  return reshape(call("aten::index_put", {flatten(base), Tensors{positions}, flatten(part)}),
                 base.shape());
}

size_t position_among(const std::vector<ValueId>& results, ValueId id) {
  return static_cast<size_t>(std::find(results.begin(), results.end(), id) - results.begin());
}

}  // namespace

Environment::Environment(const Graph& source, Replay replay)
    : source_(source), replay_(std::move(replay)), slots_(source.value_count()) {
  for (size_t i = 0; i < slots_.size(); ++i) slots_[i].self = slots_[i].root = ValueId(i);
}

void Environment::define(ValueId id, Arg value) { slots_[id.index] = {std::move(value), id, id}; }

void Environment::define_as(ValueId id, ValueId same) { slots_[id.index].self = slot(same).self; }

void Environment::link_view(const Node& view) {
  const ValueId root = slot(view.args[0].value()).root;
  for (const ValueId result : view.results) {
    if (!result) continue;
    slot(result).root = root;
    slot(result).view = &view;
    slot(result).version = slot(root).version;
  }
}

void Environment::link_unproved(ValueId a, ValueId b) {
  const ValueId first = slot(a).root;
  const ValueId second = slot(b).root;
  slot(first).may_share.push_back(second);
  slot(second).may_share.push_back(first);
}

Arg Environment::read(ValueId id) {
  const Slot& root = slot(slot(id).root);
  if (root.is_doubtful) {
    refuse_aliasing("`" + std::string(source_[id].name) +
                    "` may or may not share memory with a tensor that was written in place");
  }
  std::vector<Slot*> stale;
  for (Slot* at = &slot(id); at->view != nullptr && at->version != root.version;
       at = &slot(at->view->args[0].value())) {
    stale.push_back(at);
  }
  for (auto at = stale.rbegin(); at != stale.rend(); ++at) {
    Slot& view = **at;
    const Tensor base(slot(view.view->args[0].value()).value.value());
    view.value = replay_(*view.view, base).at(position_among(view.view->results, view.self));
    view.version = root.version;
  }
  return slot(id).value;
}

Arg Environment::translate(Arg arg) {
  arg.replace_leaves([&](Arg& leaf) {
    if (leaf.value()) leaf = read(leaf.value());
  });
  return arg;
}

void Environment::write(ValueId id, Tensor value) {
  std::vector<std::pair<Slot*, Tensor>> updates{{&slot(id), value}};
  while (const Node* view = updates.back().first->view) {
    const ValueId base = view->args[0].value();
    const size_t position = position_among(view->results, updates.back().first->self);
    const auto take = [&](Tensor x) { return replay_(*view, x).at(position); };
    const Tensor whole = scatter_back(*view, translate(view->args).items(),
                                      Tensor(read(base).value()), updates.back().second, take);
    updates.emplace_back(&slot(base), whole);
  }
  const uint32_t version = updates.back().first->version + 1;
  for (const auto& [updated, tensor] : updates) {
    updated->value = tensor;
    updated->version = version;
  }
  cast_doubt(*updates.back().first);
}

void Environment::cast_doubt(const Slot& written) {
  std::vector<ValueId> pending = written.may_share;
  while (!pending.empty()) {
    Slot& other = slot(pending.back());
    pending.pop_back();
    if (&other == &written || std::exchange(other.is_doubtful, true)) continue;
    pending.insert(pending.end(), other.may_share.begin(), other.may_share.end());
  }
}

bool Environment::was_written(ValueId id) const {
  const Slot& root = slot(slot(id).root);
  return root.version > 0 || root.is_doubtful;
}

}  // namespace pt2c
