#include "lowering/dispatcher.h"

#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>

#include "kernels/fold.h"
#include "lowering/pattern.h"
#include "lowering/promote_call.h"
#include "ops/core/promotion.h"
#include "ops/quantized/affine.h"
#include "ops/registry.h"
#include "sym/substitution.h"

namespace pt2c {
namespace {

/// Export simplifies a size as if no dynamic one were 1: to it, `x[:2]` has two elements.
bool differ_at_one(Dim computed, Dim recorded) {
  return std::ranges::any_of(symbols_in(computed), [&](const Atom* symbol) {
    if (symbol->place.empty() || symbol->range.min > 1) return false;
    return surely(with_one_for({symbol}, computed) != with_one_for({symbol}, recorded));
  });
}

/// Each result of a call is remembered with a copy of its arguments.
constexpr size_t kMostRememberedResults = 2;

bool involves_complex(const Args& args, const Graph& graph) {
  bool found = false;
  for (const Arg& arg : args) {
    arg.for_each_leaf([&](const Arg& leaf) {
      found = found || leaf.is(Arg::Kind::Complex) || is_complex(leaf.dtype()) ||
              (leaf.value() && is_complex(graph.dtype_of(leaf.value())));
    });
  }
  return found;
}

/// Null unless the operator is a primitive that calls may name.
const Rule* definition_of(const Operator& op) {
  const std::vector<const Rule*>& rules = shared_rules().rules_for(op.name);
  const auto found = std::ranges::find(rules, true, &Rule::is_primitive);
  return found != rules.end() ? *found : nullptr;
}

}  // namespace

Dispatcher::Dispatcher(Graph& graph, const Target& target, std::vector<Attempt>* attempts)
    : Builder(graph, target.walk.keeps_whole != nullptr),
      target_(target),
      attempts_(attempts),
      target_rule_depth_(target.takes_all_or_nothing ? 1 : 0) {}

Dispatcher& Dispatcher::current() { return dynamic_cast<Dispatcher&>(Builder::current()); }

void Dispatcher::warn_of_check(Tensor value, std::string message, std::string help) {
  if (target_.choices.checks && !is_dry_run_)
    remark({{kFailingSize, std::move(message), origin(), {}, std::move(help)}, {value.id()}});
}

Dispatcher::Call& Dispatcher::current_call() {
  if (calls_.empty()) throw std::logic_error("no call is being lowered");
  return *calls_.back();
}

Tensors Dispatcher::call(const Operator& op, Args args) {
  if (const Rule* definition = definition_of(op)) {
    const RuleArguments arguments(op, args);
    arguments.require_consumed(definition->arity.value_or(args.size()));
    return definition->invoke(*definition, arguments).value_or(Tensors());
  }

  const std::vector<const Rule*>& rules = shared_rules().rules_for(op.name);
  const auto promotes = [](const Rule* rule) { return includes(rule->promote, Promote::Common); };
  if (const auto row = std::find_if(rules.begin(), rules.end(), promotes); row != rules.end()) {
    promote_arguments(op, args, (*row)->promote);
  }
  Call call{&op, std::move(args)};
  call.is_complex = involves_complex(call.args, graph());
  if (stays_whole(call)) return primitive(op, std::move(call.args), std::move(*call.results));
  if (std::optional<Tensors> fused = fuse(call)) return *fused;
  return lower(call);
}

/// What is constant is better decomposed, so that it folds.
bool Dispatcher::stays_whole(Call& call) {
  if (!target_.walk.keeps_whole || is_dry_run_ || call.is_complex ||
      !target_.walk.keeps_whole(*call.op))
    return false;
  bool varies = false;
  for_each_value(call.args, [&](ValueId id) {
    varies = varies || (graph().constant_of(id) == nullptr && !graph().is_number(id));
  });
  if (!varies) return false;
  const Types& types = infer_results(call);
  const auto is_plain = [](const Type& type) { return !type.is_number && !is_complex(type.dtype); };
  if (types.size() <= kMostRememberedResults && std::ranges::all_of(types, is_plain)) return true;
  call.results.reset();
  return false;
}

std::optional<Tensors> Dispatcher::fuse(const Call& call) {
  if (target_.walk.fusions == nullptr || !target_.choices.folds_weights || target_rule_depth_ > 0 ||
      is_dry_run_ || call.is_complex) {
    return std::nullopt;
  }
  std::optional<Tensors> fused = target_.walk.fusions->apply(*this, call);
  if (fused && attempts_ != nullptr)
    attempts_->push_back({origin(), calls_.size(), call.op->name, "fusion"});
  return fused;
}

std::optional<Tensors> Dispatcher::fold(const Call& call) {
  const Types& types = *call.results;
  if (types.size() != 1) return std::nullopt;
  const std::optional<Ints> sizes = static_sizes(types[0].shape);
  if (!sizes) return std::nullopt;
  if (product(types[0].shape).is(0))
    return Tensors{constant(Constant::from_bytes(types[0].dtype, *sizes, ""))};

  bool reads_weight = false;
  for_each_value(call.args, [&](ValueId id) {
    const Constant* operand = graph().constant_of(id);
    reads_weight = reads_weight || (operand != nullptr && operand->storage->is_from_archive());
  });
  if (reads_weight && !target_.choices.folds_weights) return std::nullopt;
  // A weight that is widened as the model loads stays narrow in the file.
  const bool folds_large =
      target_.folds_all_constants && !(reads_weight && call.op->name == "aten::_to_copy" &&
                                       info(graph().dtype_of(call.args[0].value())).bytes < 4);
  const std::optional<Constant> value =
      evaluate(*call.op, call.args, types[0], graph(),
               folds_large ? kMostLookedUpElements : kMostEvaluatedElements);
  if (!value) return std::nullopt;
  if (value->storage->is_from_archive())
    return Tensors{constant(*value, graph()[call.args[0].value()].name)};
  if (value->numel() > kMostEvaluatedElements) return Tensors{constant(*value)};
  return Tensors{literal(types[0], value->elements())};
}

Tensors Dispatcher::primitive(const Operator& op, Args args, Types results) {
  for (const Type& result : results) {
    for (const Dim size : result.shape)
      require(!size.is_static() || size.constant_term() >= 0, "a size is negative");
  }
  Call call{&op, std::move(args), std::move(results)};
  if (std::optional<Tensors> folded = fold(call)) return *folded;
  call.is_complex = involves_complex(call.args, graph());
  if (std::optional<Tensors> fused = fuse(call)) return *fused;
  const ValueId first_new(graph().value_count());
  const Checkpoint start = checkpoint();
  try {
    Tensors lowered = lower(call);
    require(lowered.size() == call.results->size(), "its rule gives another number of results");
    for (size_t i = 0; i < lowered.size(); ++i)
      lowered[i] = adopt_type(lowered[i], (*call.results)[i], first_new);
    // An older value says most by what made it, unless it turns out to be a size that is asked for.
    const bool is_size = op.name == "pt2c::size" && (calls_.empty() || calls_.back()->op != &op);
    const auto is_news = [&](Tensor x) { return x.id() >= first_new || is_size; };
    if (!lowered.empty() && lowered.size() <= kMostRememberedResults &&
        std::ranges::all_of(lowered, is_news)) {
      remember(call, lowered);
    }
    return lowered;
  } catch (const Refusal& refusal) {
    // With no result to poison, nothing would show that the call was refused.
    if (target_rule_depth_ > 0 || call.results->empty()) throw;
    undo(start);
    return poison(refusal, call.args, *call.results, false);
  }
}

void Dispatcher::remember(Call& call, const Tensors& results) {
  const Tensor result = results[0];
  // A rule may give one of several results by way of another primitive, which then says more.
  if (is_dry_run_ || call.args.empty() || is_constant(result) ||
      (results.size() > 1 && !target_.walk.keeps_whole)) {
    return;
  }
  // So does a transpose at the end of a rule for an operator that was kept whole: the next may undo
  // it. But a quantize must find the operator that reads codes.
  if (const Call* inner = producer_of(result);
      inner != nullptr && made_by(kDequantize, Tensor(call.args[0].value())) == nullptr &&
      inner->op->name == "aten::permute" && definition_of(*call.op) == nullptr) {
    return;
  }
  const ValueId operand = call.args[0].value();
  const auto earlier = weight_views_.find(operand.index);
  const bool is_view = earlier != weight_views_.end();
  const Constant* self = is_view ? &earlier->second.view : graph().constant_of(operand);
  if (self != nullptr && target_.choices.folds_weights) {
    if (std::optional<Constant> view = evaluate_view(*call.op, call.args, result.type(), *self)) {
      weight_views_[result.id().index] = {is_view ? earlier->second.weight : operand,
                                          std::move(*view)};
    }
  }
  Call made{.op = call.op, .args = std::move(call.args), .origin = origin()};
  if (results.size() > 1) (made_by_[results[1].id().index] = made).result = 1;
  made_by_.insert_or_assign(result.id().index, std::move(made));
}

const Dispatcher::Call* Dispatcher::producer_of(Tensor x) const {
  const auto found = made_by_.find(x.id().index);
  return found == made_by_.end() ? nullptr : &found->second;
}

void Dispatcher::add_uses(Tensor x, int64_t count) {
  if (x.id().index >= uses_.size()) uses_.resize(graph().value_count());
  // A call that hands its operand on, as a dropout does, is itself no use of it.
  const bool is_handed_on =
      step_args_ != nullptr && !step_args_->empty() && (*step_args_)[0] == Arg(x);
  uses_[x.id().index] += count - (is_handed_on ? 1 : 0);
}

const Args* Dispatcher::made_by(std::string_view op, Tensor x) const {
  const Call* made = producer_of(x);
  if (made == nullptr || made->op->name != op) return nullptr;
  // A rule that lowers a primitive by way of others must not be led back to that primitive.
  const auto is_same = [&](const Call* call) { return call->op == made->op; };
  return std::any_of(calls_.begin(), calls_.end(), is_same) ? nullptr : &made->args;
}

Tensor Dispatcher::adopt_type(Tensor x, const Type& type, ValueId first_new) {
  if (type.is_number) {
    const Scalar number = x.type().size && is_integer(type.dtype) ? x : item(cast(x, type.dtype));
    const std::optional<Dim> size = number.type().size;
    const bool takes_name = type.size && size && !size->is_static() && solve(*type.size, *size);
    return takes_name ? as_number(as_tensor(number), type.size) : number;
  }
  if (x.is_number()) x = cast(x, type.dtype);
  Type refined = x.type();
  bool agrees = refined.dtype == type.dtype && refined.shape.size() == type.shape.size();
  for (size_t i = 0; agrees && i < type.shape.size(); ++i) {
    Dim& size = refined.shape[i];
    if (size.is(type.shape[i])) continue;
    agrees = possibly(size == type.shape[i]);
    if (agrees && solve(type.shape[i], size) && !size.is_static() &&
        !differ_at_one(size, type.shape[i]))
      size = type.shape[i];
  }
  if (!agrees) {
    throw Refusal{
        fmt::format("its rule gives {} where {} is expected", to_string(x.type()), to_string(type)),
        kTypeDisagrees};
  }
  if (x.id() >= first_new && refined != x.type()) graph()[x.id()].type = context().intern(refined);
  return x;
}

}  // namespace pt2c
