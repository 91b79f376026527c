#include "lowering/node_lowering.h"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/demand.h"
#include "base/checked.h"
#include "base/progress.h"
#include "base/text.h"
#include "lowering/autocast.h"
#include "lowering/control_flow.h"
#include "lowering/recorded_sizes.h"
#include "lowering/recorded_strides.h"
#include "ops/ops.h"
#include "ops/split_join.h"

namespace pt2c {
namespace {

/// `as_strided` addresses memory, so its rule gets the operand's elements in memory order, and an
/// offset from the first of them.
void address_by_memory(const Node& node, const Graph& source, Args& args) {
  const ValueId id = node.op->has_schema() ? node.args[0].value() : ValueId();
  require(id && source[id].layout != nullptr, "its operand is no tensor");
  const Value& operand = source[id];
  const Shape& strides = operand.layout->strides;
  const Tensor x(args[0].value());
  Ints order = axis_range(0, x.rank());
  const auto stride = [&](int64_t axis) { return strides[static_cast<size_t>(axis)]; };
  const bool is_scatter = node.op->base_name() == "aten::as_strided_scatter";
  if (static_sizes(strides) && !is_scatter) {
    std::stable_sort(order.begin(), order.end(),
                     [&](int64_t a, int64_t b) { return surely(stride(a) > stride(b)); });
  }
  Dim dense = 1;
  for (auto axis = order.rbegin(); axis != order.rend(); dense = dense * x.size(*axis++)) {
    require(x.size(*axis).is(1) || stride(*axis).is(dense) || x.numel().is(0),
            "its operand does not fill a block of memory in order");
  }
  args[0] = permute(x, order);
  if (!args.back().is_none()) args.back() = args.back().dim() - operand.layout->offset;
}

/// How many parts a dynamic axis falls into is known to no rule, but export has fixed it.
std::optional<Tensors> split_as_recorded(const Node& node, const Args& args) {
  const bool is_chunk = is_one_of(node.op->name, "aten::chunk aten::unsafe_chunk");
  if (!is_chunk &&
      !is_one_of(node.op->name,
                 "aten::split.Tensor aten::split_copy.Tensor aten::unsafe_split.Tensor"))
    return std::nullopt;
  const RuleArguments arguments(*node.op, args);
  const auto x = arguments.get<Tensor>(0);
  const auto amount = arguments.get<Dim>(1);
  const auto axis = arguments.get<int64_t>(2);
  if (x.size(axis).is_static() && amount.is_static()) return std::nullopt;
  const Dim length = is_chunk ? ceil_div(x.size(axis), amount) : amount;
  return split_evenly(x, length, std::ssize(node.results), axis);
}

/// The arguments with which a `_foreach_` operator computes only item `i`.
Args item_of_lists(const Args& all, size_t i, Environment& environment) {
  Args args;
  for (const Arg& arg : all) {
    const bool is_list = arg.is(Arg::Kind::List);
    require(!is_list || i < arg.items().size(), "its lists differ in length");
    args.push_back(environment.translate(is_list ? Arg(Args{arg.items()[i]}) : arg));
  }
  return args;
}

/// An `out` argument that is empty, and owns its memory, takes the size of the result.
bool gets_new_memory(const Graph& graph, ValueId out, ValueId result) {
  const Node* maker = graph.producer_of(out);
  return product(graph.type_of(out).shape).is(0) && graph.type_of(out) != graph.type_of(result) &&
         maker != nullptr && aliasing_of(*maker, graph) == Aliasing::None;
}

bool changes_layout(const Node& node) {
  return node.op->has_tag("inplace_view") && node.op->name != "aten::detach_";
}

/// A view that changes nothing may be the very tensor that it is taken of.
bool may_be_a_weight(ValueId id, const Graph& graph) {
  for (const Node* view = graph.producer_of(id); view != nullptr; view = graph.producer_of(id)) {
    const bool may_return_operand =
        view->op->name.starts_with("aten::atleast_") ||
        is_one_of(view->op->base_name(), "aten::contiguous aten::to aten::type_as aten::positive");
    if (!may_return_operand || aliasing_of(*view, graph) != Aliasing::View) return false;
    const ValueId base = viewed_by(*view, id);
    if (graph.type_of(base) != graph.type_of(id)) return false;
    id = base;
  }
  return graph.constant_of(id) != nullptr;
}

}  // namespace

NodeLowering::NodeLowering(const Graph& source, Dispatcher& dispatcher, Override override)
    : source_(source),
      dispatcher_(dispatcher),
      override_(std::move(override)),
      environment_(source, [this](const Node& view, ValueId result, Tensor base) {
        return replay(view, result, base);
      }) {}

void NodeLowering::define(ValueId id, Tensor value) {
  environment_.define(id, value);
  count_uses(id, value);
}

uint32_t NodeLowering::uses_of(ValueId id) {
  if (uses_.empty()) uses_ = source_.use_counts();
  return uses_[id.index];
}

void NodeLowering::count_uses(ValueId id, Tensor value) {
  if (dispatcher_.target().walk.fusions == nullptr) return;
  // What only asks for a tensor's type does not stand in the way of fusing it.
  if (reads_.empty()) {
    reads_ = source_.use_counts();
    source_.for_each_node([&](const Node& node) {
      if (is_one_of(node.op->name, "aten::_assert_tensor_metadata aten::sym_size.int"))
        for_each_value(node.args, [&](ValueId unread) { --reads_[unread.index]; });
    });
  }
  dispatcher_.add_uses(value, reads_[id.index]);
}

void NodeLowering::lower_nodes(BlockId block) {
  for (const NodeId id : source_[block].nodes) {
    report_progress({Progress::Stage::Lowering, id.index, source_.node_count()});
    lower_node(source_[id]);
  }
}

Tensors NodeLowering::lower_block(BlockId id, const Args& inputs) {
  const Block& block = source_[id];
  require(inputs.size() == block.inputs.size(), "a subgraph takes another number of operands");
  const ValueId first_new(dispatcher_.graph().value_count());
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!block.inputs[i]) continue;
    const Tensor input = tensor_of(inputs[i]);
    environment_.define(block.inputs[i],
                        dispatcher_.adopt_type(input, source_.type_of(block.inputs[i]), first_new));
  }
  const Origin* const parent = dispatcher_.origin();
  lower_nodes(id);
  dispatcher_.begin_step(parent);
  for (const ValueId input : block.inputs) {
    require(!input || !environment_.was_written(input), "a subgraph writes to its operand");
  }
  Tensors outputs;
  for (const Arg& output : block.outputs) {
    const Arg value = environment_.translate(output);
    outputs.push_back(tensor_of(value));
  }
  return outputs;
}

void NodeLowering::lower_node(const Node& node) {
  dispatcher_.begin_step(node.origin, demand_of(node, source_));
  if (define_without_computing(node)) return;
  if (vmap_.concerns(node)) return lower_batched(node);
  const std::optional<Mutation> mutation = mutation_of(node, source_);
  const ValueId first_new(dispatcher_.graph().value_count());
  Args args;
  try {
    args = environment_.translate(mutation ? mutation->args : node.args).items();
    dispatcher_.describe_step(&args);
    if (mutation) {
      lower_mutation(node, *mutation, args);
    } else {
      if (node.autocast) apply_autocast(node, source_, args);
      define_results(node, compute(node, *node.op, args), first_new);
    }
  } catch (const Refusal& refusal) {
    refuse_node(node, refusal, args);
  } catch (const SizeError& error) {
    refuse_node(node, {error.what()}, args);
  }
  dispatcher_.describe_step(nullptr);
  link_aliases(node);
}

/// The recorded types are those of one sample, so the results are not held to them.
void NodeLowering::lower_batched(const Node& node) {
  Args args;
  try {
    args = environment_.translate(node.args).items();
    require(!mutation_of(node, source_), "it writes in place under vmap");
    const Tensors results = vmap_.lower(node, args, source_, [&](const Args& own) {
      return node.op->domain() == "higher_order" ? compute(node, *node.op, own)
                                                 : compute_by_rules(node, *node.op, own);
    });
    for (size_t i = 0; i < node.results.size(); ++i) {
      if (!node.results[i]) continue;
      require(i < results.size() && results[i].id(), "its rule gives too few results");
      environment_.define(node.results[i], results[i]);
      count_uses(node.results[i], results[i]);
      if (node.op->is_builtin() || aliasing_of(node, source_) != Aliasing::None)
        for_each_value(node.args, [&](ValueId operand) {
          environment_.link_unproved(node.results[i], operand);
        });
    }
  } catch (const Refusal& refusal) {
    refuse_node(node, refusal, args);
  } catch (const SizeError& error) {
    refuse_node(node, {error.what()}, args);
  }
}

/// An int whose recorded expression can be computed needs no node: its users compute that.
bool NodeLowering::define_without_computing(const Node& node) {
  if (node.results.size() != 1 || !node.results[0]) return false;
  const std::optional<Dim> size = source_.type_of(node.results[0]).size;
  const bool is_arithmetic = node.op->is_builtin() || node.op->name.starts_with("aten::sym_");
  if (!size || !is_arithmetic || !dispatcher_.is_computable(*size)) return false;
  environment_.define(node.results[0], *size);
  return true;
}

Tensors NodeLowering::compute(const Node& node, const Operator& op, Args args) {
  if (op.domain() == "higher_order") {
    return lower_control_flow(op, args, source_, [&](BlockId block, const Args& inputs) {
      return lower_block(block, inputs);
    });
  }
  if (op.name.starts_with("aten::as_strided")) {
    require(node.args.empty() || !has_doubtful_strides(node.args[0].value()),
            "the archive does not prove its operand's strides");
    address_by_memory(node, source_, args);
  }
  for (size_t i = args.size(); i < op.signature.parameters.size(); ++i) {
    args.push_back(op.signature.parameters[i].default_value.value_or(Arg()));
  }
  // The recorded results describe a functional variant only if it has as many.
  if (override_ && op.signature.results.size() == node.op->signature.results.size())
    return compute_overridden(node, op, args);
  return compute_by_rules(node, op, std::move(args));
}

Tensors NodeLowering::compute_by_rules(const Node& node, const Operator& op, Args args) {
  if (std::optional<Tensors> parts = split_as_recorded(node, args)) return *parts;
  return dispatcher_.call(op, std::move(args));
}

Tensors NodeLowering::compute_overridden(const Node& node, const Operator& op, const Args& args) {
  RecordedCall call{op, args, node.names, {}};
  call.names.resize(args.size());
  for (size_t i = 0; i < op.signature.parameters.size(); ++i)
    call.names[i] = op.signature.parameters[i].name;
  for (const ValueId result : node.results) {
    if (result) call.results.push_back(source_.type_of(result));
  }
  call.shares_operands = shares_operands(node);
  std::optional<Refusal> refused;
  const Builder::Checkpoint start = dispatcher_.checkpoint();
  try {
    if (std::optional<Tensors> results = override_(call)) {
      require(op.has_schema() || op.is_builtin() || has_used_result(node),
              "nothing uses its results, so it may be there to write to its arguments");
      for (size_t i = 0; i < node.results.size(); ++i) {
        if (!node.results[i]) results->emplace(results->begin() + static_cast<ptrdiff_t>(i));
      }
      return *results;
    }
  } catch (const Refusal& refusal) {
    dispatcher_.undo(start);
    refused = refusal;
  }
  try {
    return compute_by_rules(node, op, args);
  } catch (Refusal& refusal) {
    if (!refused) throw;
    if (refusal.code == kNoRule) throw *refused;
    refusal.earlier.insert(refusal.earlier.begin(), refused->earlier.begin(),
                           refused->earlier.end());
    throw;
  }
}

bool NodeLowering::has_used_result(const Node& node) {
  return std::ranges::any_of(node.results, [&](ValueId id) { return id && uses_of(id) > 0; });
}

bool NodeLowering::shares_operands(const Node& node) {
  if (uses_.empty()) uses_ = source_.use_counts();
  bool is_shared = false;
  for_each_value(node.args, [&](ValueId id) {
    if (source_.is_number(id)) return;
    const Node* maker = source_.producer_of(id);
    is_shared = is_shared || maker == nullptr || uses_[id.index] > 1 || !maker->op->has_schema() ||
                maker->op->signature.mutates() || aliasing_of(*maker, source_) != Aliasing::None;
  });
  return is_shared;
}

void NodeLowering::lower_mutation(const Node& node, const Mutation& mutation, const Args& args) {
  if (mutation.functional == nullptr) throw Refusal{"it has no functional variant", kNoRule};
  if (changes_layout(node) && may_be_a_weight(environment_.original(node.args[0].value()), source_))
    throw Refusal{"it changes the shape or strides of a buffer, which would last beyond the call"};
  const ValueId first_new(dispatcher_.graph().value_count());
  Tensors results = compute(node, *mutation.functional, args);
  require(results.size() >= mutation.written.size(), "its rule gives too few results");
  const size_t fresh = results.size() - mutation.written.size();
  // These go through their lists in order, so an item sees what was written to those before it.
  const bool sees_own_writes =
      node.op->name.starts_with("aten::_foreach_") && environment_.any_share_memory(node.args);
  for (size_t i = 0; i < mutation.written.size(); ++i) {
    if (sees_own_writes && i > 0) {
      const Args item = item_of_lists(mutation.args, i, environment_);
      results[fresh + i] = compute(node, *mutation.functional, item).at(0);
    }
    const ValueId result =
        mutation.returns_written && i < node.results.size() ? node.results[i] : ValueId();
    const bool is_resized = result && gets_new_memory(source_, mutation.written[i], result);
    const Type& type = source_.type_of(is_resized ? result : mutation.written[i]);
    const Tensor value =
        dispatcher_.adopt_type(cast(results[fresh + i], type.dtype), type, first_new);
    if (is_resized) {
      environment_.define(result, value);
    } else {
      environment_.write(mutation.written[i], value);
      if (result) environment_.define_as(result, mutation.written[i]);
    }
    if (result) count_uses(result, value);
    if (result && value.id() >= first_new)
      dispatcher_.graph()[value.id()].name = source_[result].name;
  }
  results.resize(fresh);
  if (!mutation.returns_written) define_results(node, results, first_new);
}

void NodeLowering::define_results(const Node& node, const Tensors& results, ValueId first_new) {
  for (size_t i = 0; i < node.results.size(); ++i) {
    if (!node.results[i]) continue;
    const Value& recorded = source_[node.results[i]];
    if (i >= results.size() || !results[i].id()) {
      // This is an error only if something uses the result.
      const Refusal missing{fmt::format("its rule does not give result {}", i)};
      environment_.define(node.results[i],
                          dispatcher_.poison(missing, {}, {*recorded.type}, false)[0]);
      continue;
    }
    const Type& found = results[i].type();
    const Tensor value = dispatcher_.adopt_type(results[i], *recorded.type, first_new);
    check_recorded_sizes(node, found, *recorded.type);
    const std::optional<Dim> size = value.type().size;
    environment_.define(node.results[i], size ? Arg(*size) : Arg(value));
    count_uses(node.results[i], value);
    Value& lowered = dispatcher_.graph()[value.id()];
    if (lowered.name.empty() && lowered.producer) lowered.name = recorded.name;
  }
}

void NodeLowering::link_aliases(const Node& node) {
  Aliasing aliasing = aliasing_of(node, source_);
  if (aliasing_depends_on_strides(node, source_) && has_doubtful_strides(node.args[0].value()))
    aliasing = Aliasing::Unproved;
  if (aliasing == Aliasing::View) environment_.link_view(node);
  for (const Dim size :
       aliasing == Aliasing::None ? sizes_that_make_a_view(node, source_) : Shape())
    environment_.link_at_one(node.results[0], node.args[0].value(), size);
  if (aliasing != Aliasing::Unproved) return;
  for_each_value(node.args, [&](ValueId operand) {
    for (const ValueId result : node.results) {
      if (result) environment_.link_unproved(result, operand);
    }
  });
}

bool NodeLowering::has_doubtful_strides(ValueId id) {
  if (doubtful_strides_.empty()) doubtful_strides_ = doubtful_strides(source_);
  return id && doubtful_strides_[id.index];
}

void NodeLowering::refuse_node(const Node& node, const Refusal& refusal, const Args& args) {
  std::vector<ValueId> results = node.results;
  std::erase(results, ValueId());
  Types types;
  for (const ValueId result : results) types.push_back(source_.type_of(result));
  dispatcher_.describe_step(nullptr);
  const Tensors standins = dispatcher_.poison(refusal, args, types, true);
  for (size_t i = 0; i < results.size(); ++i) environment_.define(results[i], standins[i]);
  const bool may_write =
      mutation_of(node, source_) || (!node.op->has_schema() && !node.op->is_builtin());
  refused_side_effect_ = refused_side_effect_ || may_write || results.empty();
}

Tensors NodeLowering::replay(const Node& view, ValueId result, Tensor base) {
  const std::optional<Mutation> in_place = mutation_of(view, source_);
  const Operator* op = in_place ? in_place->functional : view.op;
  require(op != nullptr, "it reads a view that cannot be taken again");
  const ValueId viewed = viewed_by(view, result);
  Args args = view.args;
  for (Arg& arg : args) {
    arg.replace_leaves([&](Arg& leaf) {
      if (leaf.value()) leaf = leaf.value() == viewed ? Arg(base) : environment_.read(leaf.value());
    });
  }
  return compute(view, *op, std::move(args));
}

}  // namespace pt2c
