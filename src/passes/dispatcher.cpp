#include "passes/dispatcher.h"

#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>

#include "base/text.h"
#include "eval/evaluate.h"
#include "ops/core/promotion.h"
#include "ops/registry.h"
#include "passes/promote_call.h"
#include "pt2c/error.h"

namespace pt2c {
namespace {

constexpr size_t kDeepestDecomposition = 96;
constexpr std::string_view kPoison = "pt2c::poison";

/// Gives a variable a value until the end of the scope.
template <typename T>
class Scoped {
 public:
  Scoped(T& variable, T value) : variable_(variable), saved_(std::exchange(variable, value)) {}
  Scoped(const Scoped&) = delete;
  Scoped& operator=(const Scoped&) = delete;
  ~Scoped() { variable_ = saved_; }

 private:
  T& variable_;
  T saved_;
};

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

/// Why the rule does not serve this opset or the call's dtypes, if it does not.
std::optional<Refusal> misfit(const Rule& rule, const Dispatcher::Call& call, int opset,
                              const Graph& graph) {
  if (opset < rule.first_opset)
    return Refusal{fmt::format("it needs opset {}", rule.first_opset), kOpsetTooLow};
  if (opset > rule.last_opset) return Refusal{fmt::format("it ends at opset {}", rule.last_opset)};
  if (rule.dtypes == kAllDTypes && rule.constrained.empty()) return std::nullopt;
  Signature signature = call.op->signature;
  if (!call.op->has_schema()) signature.parameters.push_back({"operand", Parameter::Kind::Tensor});
  signature.variables = {{"T", rule.dtypes}};
  for (size_t i = 0; i < signature.parameters.size(); ++i) {
    Parameter& parameter = signature.parameters[i];
    if (rule.constrained.empty() ? i == 0 : is_one_of(parameter.name, rule.constrained))
      parameter.variable = 0;
  }
  const size_t count = std::min(call.args.size(), signature.parameters.size());
  const Match fit = match(signature, {call.args.data(), count}, {}, graph);
  return fit ? std::nullopt : std::optional(Refusal{fit.mismatches[0].reason});
}

std::string describe_operands(const Args& args, const Graph& graph) {
  std::vector<std::string> types;
  Shape sizes;
  for_each_value(args, [&](ValueId id) {
    const Type& type = graph.type_of(id);
    types.push_back(to_string(type));
    sizes.insert(sizes.end(), type.shape.begin(), type.shape.end());
  });
  constexpr size_t kMostShown = 8;
  if (types.size() > kMostShown) {
    types.resize(kMostShown);
    types.emplace_back("...");
  }
  return types.empty() ? "" : "called with " + join(types, ", ") + where_symbols(sizes);
}

Finding finding_for(const Refusal& refusal, const Origin* origin, std::string_view target) {
  const std::string_view op = origin != nullptr ? origin->op : "the program";
  Finding finding{refusal.code, {}, origin, refusal.earlier};
  if (refusal.code == kNoRule) {
    finding.message = fmt::format("{} has no {} lowering", op, target);
    finding.help = "compute it outside the model, or express it with other operators";
    if (target == "ONNX" && contains(op, "::") && !op.starts_with("higher_order::"))
      finding.help += fmt::format(", or map it with --custom-op {}=domain::Op", op);
  } else {
    finding.message = fmt::format("{} cannot be lowered to {}: {}", op, target, refusal.reason);
  }
  if (refusal.code == kUnprovedAliasing) finding.help = "call .clone() before writing in place";
  if (refusal.code == kTypeDisagrees) {
    finding.help =
        "unless the archive was edited, this is a fault in a rule of pt2c: please report it";
  }
  return finding;
}

}  // namespace

/// Tries the rules for one call, and keeps why each refused.
class Dispatcher::Search {
 public:
  Search(Dispatcher& dispatcher, Call& call) : self_(dispatcher), call_(call) {
    if (self_.calls_.size() >= kDeepestDecomposition)
      refuse("its decompositions call each other without end");
    self_.calls_.push_back(&call);
  }
  Search(const Search&) = delete;
  Search& operator=(const Search&) = delete;
  ~Search() { self_.calls_.pop_back(); }

  std::optional<Tensors> in_target() {
    const Scoped<int> inside(self_.target_rule_depth_, self_.target_rule_depth_ + 1);
    for (const RuleSet* rules : self_.target_.rules) {
      if (auto results = among(*rules, true)) return results;
    }
    return std::nullopt;
  }

  std::optional<Tensors> in_decompositions() { return among(shared_rules(), false); }

  Refusal refusal() {
    if (refusals_.empty() && skipped_real_rule_) return {"complex tensors are not supported here"};
    if (refusals_.empty()) return {"there is no rule", kNoRule};
    Refusal last = refusals_.back().second;
    for (const auto& [kind, refusal] : refusals_) {
      if (refusal.code == kOpsetTooLow) last.code = kOpsetTooLow;
      if (&refusal == &refusals_.back().second) break;
      last.earlier.push_back(
          fmt::format("the {} for {} was refused: {}", kind, call_.op->name, refusal.reason));
    }
    return last;
  }

 private:
  std::string kind_of(bool is_target) const {
    return is_target ? std::string(self_.target_.title) + " rule" : "decomposition";
  }

  std::optional<Tensors> among(const RuleSet& rules, bool is_target) {
    for (const Rule* rule : rules.rules_for(call_.op->name)) {
      const bool serves = call_.is_complex ? rule->serves_complex : rule->serves_real;
      skipped_real_rule_ = skipped_real_rule_ || (!serves && call_.is_complex);
      if (!serves || rule->is_primitive) continue;
      if (auto results = attempt(*rule, is_target)) return results;
    }
    return std::nullopt;
  }

  std::optional<Tensors> attempt(const Rule& rule, bool is_target) {
    std::vector<Attempt>* const log = self_.is_dry_run_ ? nullptr : self_.attempts_;
    const size_t entry = log != nullptr ? log->size() : 0;
    if (log != nullptr)
      log->push_back({self_.origin(), self_.calls_.size() - 1, call_.op->name, kind_of(is_target)});
    const Checkpoint start = self_.checkpoint();
    std::optional<Refusal> refusal = misfit(rule, call_, self_.target_.opset, self_.graph());
    try {
      if (std::optional<Tensors> results = refusal ? std::nullopt : run(rule)) return results;
    } catch (const Refusal& thrown) {
      refusal = thrown;
    }
    self_.undo(start);
    if (!refusal) refusal = Refusal{"it does not apply to these arguments"};
    if (log != nullptr) (*log)[entry].refusal = refusal->reason;
    refusals_.emplace_back(kind_of(is_target), std::move(*refusal));
    return std::nullopt;
  }

  std::optional<Tensors> run(const Rule& rule) {
    if (!includes(rule.promote, Promote::Halves)) return invoke(rule, call_.args);
    Args widened = call_.args;
    const MaybeDType half = widen_halves(widened);
    std::optional<Tensors> results = invoke(rule, widened);
    if (!results) return results;
    for (Tensor& result : *results) {
      if (result.id() && result.dtype() == DType::Float32) result = cast(result, half);
    }
    return results;
  }

  std::optional<Tensors> invoke(const Rule& rule, const Args& args) const {
    const RuleArguments arguments(*call_.op, args);
    if (rule.arity) arguments.require_consumed(*rule.arity);
    return rule.invoke(rule, arguments);
  }

  Dispatcher& self_;
  Call& call_;
  std::vector<std::pair<std::string, Refusal>> refusals_;
  bool skipped_real_rule_ = false;
};

Dispatcher::Dispatcher(Graph& graph, const Target& target, std::vector<Attempt>* attempts)
    : Builder(graph), target_(target), attempts_(attempts) {}

Dispatcher& Dispatcher::current() { return dynamic_cast<Dispatcher&>(Builder::current()); }

Dispatcher::Call& Dispatcher::current_call() {
  if (calls_.empty()) throw std::logic_error("no call is being lowered");
  return *calls_.back();
}

Tensors Dispatcher::call(const Operator& op, Args args) {
  const std::vector<const Rule*>& rules = shared_rules().rules_for(op.name);
  const auto definition =
      std::find_if(rules.begin(), rules.end(), [](const Rule* rule) { return rule->is_primitive; });
  if (definition != rules.end()) {
    const RuleArguments arguments(op, args);
    arguments.require_consumed((*definition)->arity.value_or(args.size()));
    return (*definition)->invoke(**definition, arguments).value_or(Tensors());
  }

  const auto promotes = [](const Rule* rule) { return includes(rule->promote, Promote::Common); };
  if (const auto row = std::find_if(rules.begin(), rules.end(), promotes); row != rules.end()) {
    promote_arguments(op, args, (*row)->promote);
  }
  Call call{&op, std::move(args)};
  call.is_complex = involves_complex(call.args, graph());
  return lower(call);
}

Tensors Dispatcher::lower(Call& call) {
  const bool is_inner = origin() == nullptr || call.op->name != origin()->op || !calls_.empty();
  Refusal refusal;
  {
    Search search(*this, call);
    std::optional<Tensors> results = is_dry_run_ ? std::nullopt : search.in_target();
    const bool is_kept =
        call.results && !call.is_complex && (is_dry_run_ || target_.keeps_primitives);
    if (!results && is_kept) results = keep(call);
    if (!results) results = search.in_decompositions();
    if (results) return *results;
    refusal = search.refusal();
  }
  if (refusal.code == kNoRule) {
    if (std::optional<Tensors> results = fall_back_to_default(call)) return *results;
  }
  if (is_inner && refusal.code == kNoRule) {
    throw Refusal{fmt::format("it needs {}, which has no rule", call.op->name)};
  }
  throw refusal;
}

std::optional<Tensors> Dispatcher::fall_back_to_default(const Call& call) {
  const Operator& fallback = context().operator_named(call.op->base_name());
  if (&fallback == call.op || !call.op->has_schema() || !fallback.has_schema() ||
      fallback.signature.results.size() != call.op->signature.results.size() ||
      shared_rules().rules_for(fallback.name).empty()) {
    return std::nullopt;
  }
  std::vector<std::string_view> names;
  for (const Parameter& parameter : call.op->signature.parameters) names.push_back(parameter.name);
  const Match fit = match(fallback.signature, call.args, names, graph());
  if (!fit) return std::nullopt;
  return this->call(fallback, fit.bound_arguments(fallback.signature));
}

const Types& Dispatcher::infer_results(Call& call) {
  if (call.results) return *call.results;
  const Scoped<bool> dry(is_dry_run_, true);
  const Checkpoint start = checkpoint();
  Call probe = call;
  Types types;
  for (const Tensor result : lower(probe)) types.push_back(result.id() ? result.type() : Type{});
  undo(start);
  return call.results.emplace(std::move(types));
}

Tensors Dispatcher::keep(const Call& call) {
  const bool is_random = call.op->has_tag("nondeterministic_seeded");
  Node node{call.op, call.args};
  return is_random ? emit_unshared(std::move(node), *call.results)
                   : emit(std::move(node), *call.results);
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
  if (reads_weight && !target_.folds_weights) return std::nullopt;
  const std::optional<Constant> value = evaluate(*call.op, call.args, types[0], graph());
  if (!value) return std::nullopt;
  if (value->storage->is_from_archive())
    return Tensors{constant(*value, graph()[call.args[0].value()].name)};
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
  const ValueId first_new(graph().value_count());
  const Checkpoint start = checkpoint();
  try {
    Tensors lowered = lower(call);
    require(lowered.size() == call.results->size(), "its rule gives another number of results");
    for (size_t i = 0; i < lowered.size(); ++i)
      lowered[i] = adopt_type(lowered[i], (*call.results)[i], first_new);
    if (lowered.size() == 1 && lowered[0].id() >= first_new) remember(call, lowered[0]);
    return lowered;
  } catch (const Refusal& refusal) {
    if (target_rule_depth_ > 0) throw;
    undo(start);
    return poison(refusal, call.args, *call.results, false);
  }
}

void Dispatcher::remember(Call& call, Tensor result) {
  if (is_dry_run_ || call.args.empty() || is_constant(result)) return;
  const ValueId operand = call.args[0].value();
  const auto earlier = weight_views_.find(operand.index);
  const bool is_view = earlier != weight_views_.end();
  const Constant* self = is_view ? &earlier->second.view : graph().constant_of(operand);
  if (self != nullptr && target_.folds_weights) {
    if (std::optional<Constant> view = evaluate_view(*call.op, call.args, result.type(), *self)) {
      weight_views_[result.id().index] = {is_view ? earlier->second.weight : operand,
                                          std::move(*view)};
    }
  }
  made_by_.insert_or_assign(result.id().index, Call{call.op, std::move(call.args)});
}

const Args* Dispatcher::made_by(std::string_view op, Tensor x) const {
  const auto found = made_by_.find(x.id().index);
  if (found == made_by_.end() || found->second.op->name != op) return nullptr;
  // A rule that lowers a primitive by way of others must not be led back to that primitive.
  const auto is_same = [&](const Call* call) { return call->op == found->second.op; };
  return std::any_of(calls_.begin(), calls_.end(), is_same) ? nullptr : &found->second.args;
}

Tensor Dispatcher::adopt_type(Tensor x, const Type& type, ValueId first_new) {
  if (type.is_number) {
    const Scalar number = item(cast(x, type.dtype));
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
    if (agrees && solve(type.shape[i], size) && !size.is_static()) size = type.shape[i];
  }
  if (!agrees) {
    throw Refusal{
        fmt::format("its rule gives {} where {} is expected", to_string(x.type()), to_string(type)),
        kTypeDisagrees};
  }
  if (x.id() >= first_new && refined != x.type()) graph()[x.id()].type = context().intern(refined);
  return x;
}

Tensor Dispatcher::emit_poison(const Args& args, const Type& type) {
  // The operands stay alive, so that what is wrong with them is reported too.
  Args operands;
  for_each_value(args, [&](ValueId id) { operands.emplace_back(id); });
  Type stored{real_dtype(type.dtype), type.shape};
  if (is_complex(type.dtype)) stored.shape.emplace_back(2);
  return emit_unshared({&context().operator_named(kPoison), operands}, {stored})[0];
}

Tensors Dispatcher::poison(const Refusal& refusal, const Args& args, const Types& results,
                           bool is_whole_node) {
  Remark remark{finding_for(refusal, origin(), target_.title), {}, is_whole_node};
  const std::string operands =
      describe_operands(step_args_ != nullptr ? *step_args_ : args, graph());
  if (!operands.empty()) remark.finding.notes.insert(remark.finding.notes.begin(), operands);
  Tensors standins;
  for (const Type& type : results) {
    Tensor standin = emit_poison(args, type);
    remark.values.push_back(standin.id());
    if (is_complex(type.dtype)) standin = as_complex(standin);
    standins.push_back(type.is_number ? as_number(standin, type.size) : standin);
  }
  remarks_.push_back(std::move(remark));
  return standins;
}

int target_opset() { return Dispatcher::current().target().opset; }

const Operator& current_operator() { return *Dispatcher::current().current_call().op; }

const Args& current_arguments() { return Dispatcher::current().current_call().args; }

const Types& result_types() {
  Dispatcher& dispatcher = Dispatcher::current();
  return dispatcher.infer_results(dispatcher.current_call());
}

void warn_about(Tensor value, Code code, std::string message, std::string help) {
  Dispatcher& dispatcher = Dispatcher::current();
  dispatcher.remark(
      {{code, std::move(message), dispatcher.origin(), {}, std::move(help)}, {value.id()}});
}

}  // namespace pt2c
