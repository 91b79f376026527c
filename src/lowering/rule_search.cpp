// The order in which the Dispatcher tries the rules for one call.

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "analysis/facts.h"
#include "base/text.h"
#include "lowering/dispatcher.h"
#include "lowering/fewer_axes.h"
#include "lowering/narrowing.h"
#include "lowering/promote_call.h"
#include "ops/core/promotion.h"
#include "ops/registry.h"

namespace pt2c {
namespace {

constexpr size_t kDeepestDecomposition = 96;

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

bool exceeds_rank(const Dispatcher::Call& call, int64_t highest) {
  bool exceeds =
      call.results && !call.results->empty() && std::ssize(call.results->front().shape) > highest;
  for_each_value(call.args, [&](ValueId id) { exceeds = exceeds || Tensor(id).rank() > highest; });
  return exceeds && !call.is_complex && call.op->name != "aten::view";
}

/// Why the rule does not serve this opset or the call's dtypes, if it does not.
std::optional<Refusal> misfit(const Rule& rule, const Dispatcher::Call& call, int opset,
                              const Graph& graph) {
  if (opset < rule.first_opset)
    return Refusal{fmt::format("it needs opset {}", rule.first_opset), kOpsetTooLow};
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
    for (const auto& [kind, refusal] : refusals_) {
      if (refusal.code == kNoFloat64) return refusal;
    }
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
    if (log != nullptr) {
      log->push_back(
          {self_.origin(), self_.calls_.size() - 1, call_.op->name, kind_of(is_target), {}, &rule});
    }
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

Tensors Dispatcher::lower(Call& call) {
  if (target_.highest_rank != nullptr && !target_.walk.keeps_primitives && !is_dry_run_ &&
      exceeds_rank(call, target_.highest_rank(*call.op))) {
    const Types results = infer_results(call);
    if (auto reduced =
            in_fewer_axes(*call.op, call.args, results, target_.highest_rank(*call.op))) {
      call.args.clear();  // It is remembered as the view that it ends in, which the next undoes.
      return *reduced;
    }
  }
  const bool is_inner = origin() == nullptr || call.op->name != origin()->op || !calls_.empty();
  Refusal refusal;
  {
    Search search(*this, call);
    std::optional<Tensors> results = is_dry_run_ ? std::nullopt : search.in_target();
    const bool is_kept =
        call.results && !call.is_complex && (is_dry_run_ || target_.walk.keeps_primitives);
    if (!results && is_kept) results = keep(call);
    // A decomposition's own calls tell the facts of its results, unless it is that of a primitive.
    const bool is_canonical = results || call.results;
    if (!results) results = search.in_decompositions();
    if (results && is_canonical && !is_dry_run_ && !call.is_complex && !results->empty()) {
      const bool are_alike = call.op->name == "aten::split_with_sizes";
      for (const Tensor result : std::span(*results).first(are_alike ? results->size() : 1))
        if (result.id()) infer_facts(*call.op, call.args, result);
    }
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

}  // namespace pt2c
