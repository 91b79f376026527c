#pragma once

#include <functional>
#include <vector>

#include "ir/graph.h"
#include "ir/tensor.h"
#include "lowering/many_views.h"

namespace pt2c {

/// The lowered value that each of the archive's values has right now. This is what makes a program
/// functional: a write through a view is scattered back into its base, and other views of that base
/// are taken again when they are next read.
class Environment {
 public:
  /// Lowers a view node again, with `base` in place of the tensor that `result` shows, and gives
  /// its results.
  using Replay = std::function<Tensors(const Node& view, ValueId result, Tensor base)>;

  Environment(const Graph& source, Replay replay);
  Environment(const Environment&) = delete;
  Environment& operator=(const Environment&) = delete;

  /// `value` is a tensor, or a literal for a Python scalar that is known.
  void define(ValueId id, Arg value);
  /// Says that the results of `view`, which are defined, share memory with what they show.
  void link_view(const Node& view);
  /// Says that `a` and `b` may share memory. After a write to one, reading the other is refused.
  void link_unproved(ValueId a, ValueId b);
  /// Says that they share memory only if `size` is 1. After a write to one, reading the other fails
  /// that call.
  void link_at_one(ValueId a, ValueId b, Dim size);
  /// Makes `id` another name for `same`.
  void define_as(ValueId id, ValueId same);
  /// The first name of the tensor that `id` names.
  ValueId original(ValueId id) const { return slot(id).self; }

  Arg read(ValueId id);
  /// `arg` with each value in it read.
  Arg translate(Arg arg);
  void write(ValueId id, Tensor value);
  /// Whether the memory of `id` has been written to, or may have been.
  bool was_written(ValueId id) const;
  /// Whether two of the tensors in `args` share memory, or may.
  bool any_share_memory(const Args& args) const;

 private:
  struct Slot {
    Arg value;
    ValueId self;  ///< The slot that this name stands for.
    ValueId root;  ///< The slot that owns the memory.
    const Node* view = nullptr;
    ValueId base = {};  ///< What `view` shows here.
    /// For a root, its writes so far; for a view, the root's count when `value` was taken.
    uint32_t version = 0;
    /// For a root: a view that holds writes which its base, and so the root, lacks as yet.
    ValueId ahead = {};
    bool is_doubtful = false;
    std::vector<ValueId> may_share = {};
    std::vector<std::pair<ValueId, Dim>> shares_at_one = {};
    /// Where one of these is 1, the memory has been written to through another tensor.
    Shape unchecked_sizes = {};
  };

  Slot& slot(ValueId id) { return slots_[slots_[id.index].self.index]; }
  const Slot& slot(ValueId id) const { return slots_[slots_[id.index].self.index]; }
  /// `base` with the elements that the view `id` shows replaced by `part`.
  Tensor put_back(ValueId id, Tensor base, Tensor part);
  void catch_up(Slot& root);
  void cast_doubt(Slot& written);

  const Graph& source_;
  Replay replay_;
  ManyViews many_views_;
  std::vector<Slot> slots_;
};

}  // namespace pt2c
