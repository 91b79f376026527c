#include "lowering/vmap.h"

#include <algorithm>

#include "base/text.h"
#include "ops/core/control.h"
#include "ops/ops.h"

namespace pt2c {
namespace {

constexpr std::string_view kMarks = "torch._functorch.predispatch.";

/// `x`, with axes of size 1 after its `had` batch axes, to make `levels` of them and `rank` others.
Tensor aligned(Tensor x, int64_t had, int64_t levels, int64_t rank) {
  Shape shape = x.shape();
  shape.insert(shape.begin() + had, std::max<int64_t>(levels + rank - x.rank(), 0), 1);
  return reshape(x, shape);
}

bool may_draw_for_each_sample(const Node& node, const std::vector<bool>& allows_random) {
  return std::ranges::count(allows_random, true) > 0 && node.op->has_tag("nondeterministic_seeded");
}

/// Whether the call is right for a whole batch, once its operands are aligned with its result.
bool broadcasts(const Node& node, const Graph& source) {
  if (node.results.size() != 1 || !node.results[0] || source.is_number(node.results[0]))
    return false;
  if (is_one_of(node.op->name, "aten::to.dtype aten::_to_copy aten::detach aten::alias"))
    return true;
  // A tensor without axes yields in promotion, and a batch of them would not.
  MaybeDType shared;
  bool agrees = true;
  for_each_value(node.args, [&](ValueId id) {
    if (source.is_number(id) || source.dtype_of(id) == DType::Bool) return;
    agrees = agrees && shared.value_or(source.dtype_of(id)) == source.dtype_of(id);
    shared = source.dtype_of(id);
  });
  return agrees && (node.op->has_tag("pointwise") ||
                    is_one_of(node.op->base_name(), "aten::__and__ aten::__or__"));
}

}  // namespace

int64_t Vmap::levels_of(const Arg& source_value) const {
  const auto found = levels_.find(source_value.value().index);
  return found == levels_.end() ? 0 : found->second;
}

bool Vmap::concerns(const Node& node) const {
  if (node.op->name.starts_with(kMarks)) return true;
  if (levels_.empty() && allows_random_.empty()) return false;
  bool is_batched = may_draw_for_each_sample(node, allows_random_);
  for_each_value(node.args, [&](ValueId id) { is_batched = is_batched || levels_of(id) > 0; });
  return is_batched;
}

void Vmap::mark_results(const Node& node, int64_t levels) {
  for (const ValueId result : node.results) {
    if (result && levels > 0) levels_[result.index] = levels;
  }
}

Tensors Vmap::lower_mark(const Node& node, const Args& args) {
  const std::string_view name = after(node.op->name, kMarks);
  const int64_t depth = std::ssize(allows_random_);
  if (name == "lazy_load_decompositions") return {};
  if (name == "_vmap_increment_nesting" && args.size() == 2) {
    allows_random_.push_back(args[1].text() != "error");
    return {};
  }
  if (name == "_vmap_decrement_nesting" && depth > 0) {
    allows_random_.pop_back();
    return {};
  }
  const bool adds = name == "_add_batch_dim" && args.size() == 3;
  if (!adds && !(name == "_remove_batch_dim" && args.size() == 4))
    throw Refusal{"there is no rule", kNoRule};
  const int64_t had = levels_of(node.args[0]);
  require(args[0].value() && depth > 0 && args[adds ? 2 : 1] == Arg(depth) &&
              had <= depth - (adds ? 1 : 0),
          "it is not at the innermost level of vmap");
  const Tensor x = tensor_of(args[0]);
  const int64_t rank = x.rank() - had;
  mark_results(node, adds ? depth : depth - 1);
  if (adds) {
    const int64_t axis = wrap_axis(fixed(args[1].dim(), "the axis"), rank);
    return {move_axis(aligned(x, had, depth - 1, rank), depth - 1 + axis, depth - 1)};
  }
  const Tensor all = aligned(x, had, depth, rank);
  const int64_t axis = wrap_axis(fixed(args[3].dim(), "the axis"), rank + 1);
  return {
      move_axis(expand(all, resized(all, depth - 1, args[2].dim())), depth - 1, depth - 1 + axis)};
}

Args Vmap::with_batched(const Node& node, Args args,
                        const std::function<Tensor(Tensor, int64_t)>& change) const {
  for (size_t i = 0; i < node.args.size(); ++i) {
    std::vector<int64_t> levels;
    node.args[i].for_each_leaf([&](const Arg& leaf) { levels.push_back(levels_of(leaf)); });
    size_t at = 0;
    args[i].replace_leaves([&](Arg& leaf) {
      if (const int64_t had = levels.at(at++)) leaf = change(tensor_of(leaf), had);
    });
  }
  return args;
}

Tensors Vmap::sample_by_sample(const Node& node, const Args& args, int64_t levels,
                               const Compute& compute) const {
  Shape batch(levels, 1);
  with_batched(node, args, [&](Tensor x, int64_t had) {
    batch =
        broadcast_shape(batch, sizes_between(aligned(x, had, levels, x.rank() - had), 0, levels));
    return x;
  });
  const Args rows = with_batched(node, args, [&](Tensor x, int64_t had) {
    Shape shape = sizes_between(x, had, x.rank());
    shape.insert(shape.begin(), batch.begin(), batch.end());
    return flatten(expand(aligned(x, had, levels, x.rank() - had), shape), 0, levels - 1);
  });
  Tensors results = loop_over(product(batch), {}, [&](Dim step, const Tensors&) {
    return compute(with_batched(node, rows, [&](Tensor x, int64_t) { return select(x, 0, step); }));
  });
  for (Tensor& result : results) {
    Shape shape = sizes_between(result, 1, result.rank());
    shape.insert(shape.begin(), batch.begin(), batch.end());
    result = reshape(result, shape);
  }
  return results;
}

Tensors Vmap::lower(const Node& node, const Args& args, const Graph& source,
                    const Compute& compute) {
  if (node.op->name.starts_with(kMarks)) return lower_mark(node, args);
  if (node.op->name == "aten::_assert_tensor_metadata") return {};
  require(!node.op->name.starts_with("aten::as_strided") && !node.autocast,
          "it is not supported under vmap");
  require(!may_draw_for_each_sample(node, allows_random_),
          "vmap would draw random numbers for each sample");
  const auto is_tensor = [&](ValueId id) { return id && !source.is_number(id); };
  require(!node.results.empty() && std::ranges::all_of(node.results, is_tensor),
          "under vmap, it must give tensors");
  // These read only the dtype of their operand.
  if (is_one_of(node.op->name, "aten::new_ones aten::new_zeros aten::new_full"))
    return compute(args);

  int64_t levels = 0;
  for_each_value(node.args, [&](ValueId id) { levels = std::max(levels, levels_of(id)); });
  mark_results(node, levels);
  const auto align_to = [&](int64_t rank) {
    return with_batched(node, args,
                        [&](Tensor x, int64_t had) { return aligned(x, had, levels, rank); });
  };
  if (broadcasts(node, source))
    return compute(align_to(std::ssize(source.type_of(node.results[0]).shape)));
  const auto is_only_batched = [&](size_t position) {
    int64_t others = 0;
    for (size_t i = 0; i < node.args.size(); ++i)
      node.args[i].for_each_leaf(
          [&](const Arg& leaf) { others += i != position ? levels_of(leaf) : 0; });
    return others == 0;
  };
  if (node.op->name == "aten::linear" && is_only_batched(0)) return compute(args);
  const auto is_position = [&](const Arg& index) {
    return index.value() && source.type_of(index.value()) == Type{DType::Int64};
  };
  if (node.op->name == "aten::index.Tensor" && is_only_batched(1) &&
      std::ranges::all_of(node.args[1].items(), is_position))
    return compute(align_to(0));
  return sample_by_sample(node, args, levels, compute);
}

}  // namespace pt2c
