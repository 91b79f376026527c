#include "lowering/environment.h"

#include <unordered_set>
#include <utility>

#include "lowering/aliasing.h"
#include "lowering/write_back.h"
#include "ops/core/check.h"

namespace pt2c {
namespace {

void check_not_one(Dim size) {
  check(Tensor(size) != 1,
        "a tensor that is written in place is a copy: " + to_string(size) + " != 1");
}

}  // namespace

Environment::Environment(const Graph& source, Replay replay)
    : source_(source),
      replay_(std::move(replay)),
      many_views_(source, [this](Arg arg) { return translate(std::move(arg)); }),
      slots_(source.value_count()) {
  for (size_t i = 0; i < slots_.size(); ++i) slots_[i].self = slots_[i].root = ValueId(i);
}

void Environment::define(ValueId id, Arg value) { slots_[id.index] = {std::move(value), id, id}; }

void Environment::define_as(ValueId id, ValueId same) { slots_[id.index].self = slot(same).self; }

void Environment::link_view(const Node& view) {
  for (const ValueId result : view.results) {
    if (!result) continue;
    const ValueId base = viewed_by(view, result);
    if (!base) continue;  // A Python scalar has no memory to share.
    const ValueId root = slot(base).root;
    slot(result).base = base;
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

void Environment::link_at_one(ValueId a, ValueId b, Dim size) {
  slot(slot(a).root).shares_at_one.emplace_back(slot(b).root, size);
  slot(slot(b).root).shares_at_one.emplace_back(slot(a).root, size);
}

Arg Environment::read(ValueId id) {
  Slot& root = slot(slot(id).root);
  for (const Dim size : root.unchecked_sizes) check_not_one(size);
  if (root.is_doubtful) {
    throw Refusal{"`" + std::string(source_[id].name) +
                      "` may or may not share memory with a tensor that was written in place",
                  kUnprovedAliasing};
  }
  std::vector<Slot*> stale;
  Slot* current = &slot(id);
  for (; current->view != nullptr && current->version != root.version;
       current = &slot(current->base))
    stale.push_back(current);
  if (current == &root && root.ahead) {
    catch_up(root);
    return read(id);
  }
  for (auto at = stale.rbegin(); at != stale.rend(); ++at) {
    Slot& view = **at;
    const Tensor base(slot(view.base).value.value());
    const MaybeTensor one = many_views_.take(*view.view, view.self, base);
    view.value =
        one ? *one : replay_(*view.view, view.self, base).at(position_of(*view.view, view.self));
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

Tensor Environment::put_back(ValueId id, Tensor base, Tensor part) {
  const Node& view = *slot(id).view;
  if (const MaybeTensor whole = many_views_.put_back(view, id, base, part)) return *whole;
  const auto take = [&](Tensor x) { return replay_(view, id, x); };
  return write_back(
      {view, base, translate(view.args).items(), source_[id], position_of(view, id), take}, part);
}

void Environment::write(ValueId id, Tensor value) {
  // A write at each step of a long chain of views would be quadratic if each went all the way up.
  constexpr size_t kMostViewsAtOnce = 16;
  Slot& root = slot(slot(id).root);
  std::vector<std::pair<Slot*, Tensor>> updates{{&slot(id), value}};
  while (updates.back().first != &root && updates.size() <= kMostViewsAtOnce) {
    const auto [view, part] = updates.back();
    const Tensor base(read(view->base).value());
    updates.emplace_back(&slot(view->base), put_back(view->self, base, part));
  }
  ++root.version;
  for (const auto& [updated, tensor] : updates) {
    updated->value = tensor;
    updated->version = root.version;
  }
  root.ahead = updates.back().first == &root ? ValueId() : updates.back().first->self;
  cast_doubt(root);
}

void Environment::catch_up(Slot& root) {
  // Each is up to date outside the one before it. They are copied, since `put_back` reads slots.
  std::vector<std::pair<Slot*, Tensor>> chain;
  for (Slot* at = &slot(std::exchange(root.ahead, {}));; at = &slot(at->base)) {
    chain.emplace_back(at, Tensor(at->value.value()));
    at->version = root.version;
    if (at == &root) break;
  }
  try {
    for (size_t i = 1; i < chain.size(); ++i)
      chain[i].second = put_back(chain[i - 1].first->self, chain[i].second, chain[i - 1].second);
  } catch (...) {
    root.is_doubtful = true;
    throw;
  }
  ++root.version;
  for (const auto& [updated, tensor] : chain) {
    updated->value = tensor;
    updated->version = root.version;
  }
}

void Environment::cast_doubt(Slot& written) {
  for (const auto& [other, size] : std::exchange(written.shares_at_one, {})) {
    // The caller reads an input or a buffer.
    source_[other].producer ? slot(other).unchecked_sizes.push_back(size) : check_not_one(size);
  }
  // Doubt lasts, so the next write need not visit these again.
  std::vector<ValueId> pending = std::exchange(written.may_share, {});
  while (!pending.empty()) {
    Slot& other = slot(pending.back());
    pending.pop_back();
    if (&other == &written || std::exchange(other.is_doubtful, true)) continue;
    pending.insert(pending.end(), other.may_share.begin(), other.may_share.end());
  }
}

bool Environment::any_share_memory(const Args& args) const {
  std::unordered_set<uint32_t> roots;
  bool shares = false;
  for_each_value(args, [&](ValueId id) {
    const ValueId root = slot(id).root;
    shares = shares || !roots.insert(root.index).second || !slot(root).may_share.empty();
  });
  return shares;
}

bool Environment::was_written(ValueId id) const {
  const Slot& root = slot(slot(id).root);
  return root.version > 0 || root.is_doubtful;
}

}  // namespace pt2c
