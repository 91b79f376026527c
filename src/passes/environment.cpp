#include "passes/environment.h"

#include <unordered_set>
#include <utility>

#include "passes/aliasing.h"
#include "passes/write_back.h"

namespace pt2c {

Environment::Environment(const Graph& source, Replay replay)
    : source_(source), replay_(std::move(replay)), slots_(source.value_count()) {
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

Arg Environment::read(ValueId id) {
  const Slot& root = slot(slot(id).root);
  if (root.is_doubtful) {
    throw Refusal{"`" + std::string(source_[id].name) +
                      "` may or may not share memory with a tensor that was written in place",
                  kUnprovedAliasing};
  }
  std::vector<Slot*> stale;
  for (Slot* at = &slot(id); at->view != nullptr && at->version != root.version;
       at = &slot(at->base)) {
    stale.push_back(at);
  }
  for (auto at = stale.rbegin(); at != stale.rend(); ++at) {
    Slot& view = **at;
    const Tensor base(slot(view.base).value.value());
    view.value = replay_(*view.view, view.self, base).at(position_of(*view.view, view.self));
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
    const ValueId base = updates.back().first->base;
    const ValueId written = updates.back().first->self;
    const TakenView taken{*view,
                          Tensor(read(base).value()),
                          translate(view->args).items(),
                          source_[written],
                          position_of(*view, written),
                          [&](Tensor x) { return replay_(*view, written, x); }};
    const Tensor whole = write_back(taken, updates.back().second);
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
