#include "lowering/pattern.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>
#include <stdexcept>

#include "base/text.h"

namespace pt2c {

struct Pattern::Part {
  enum class Kind : uint8_t { Any, Constant, Number, Call, List, Either };

  Kind kind = Kind::Any;
  double number = 0;
  std::vector<std::string_view> ops = {};
  std::vector<Pattern> operands = {};
  bool may_be_shared = false;
  size_t most_other_terms = 0;
};

namespace {

bool is_commutative(std::string_view op) {
  return is_one_of(op, "aten::add.Tensor aten::mul.Tensor aten::maximum aten::minimum");
}

std::vector<const Arg*> first_of(const Args& args, size_t count) {
  std::vector<const Arg*> first(count);
  for (size_t i = 0; i < count; ++i) first[i] = &args[i];
  return first;
}

/// The arguments with which `op` joins two terms.
Args chain_step(const Operator& op, Tensor a, Tensor b) {
  return op.name == "aten::add.Tensor" ? Args{a, b, 1} : Args{a, b};
}

bool is_near(const Arg& arg, double wanted) {
  constexpr double kRounding = 2e-7;
  double value = arg.is_number() ? arg.real() : NAN;
  if (const Tensor x(arg.value()); x.id() && x.rank() == 0) value = known_value(x).value_or(NAN);
  return std::fabs(value - wanted) <= kRounding * std::fabs(wanted);
}

}  // namespace

Pattern::Pattern(Part part) : part_(std::make_shared<Part>(std::move(part))) {}
Pattern::Pattern(double value) : Pattern(Part{Part::Kind::Number, value}) {}
Pattern Pattern::any() { return Pattern(Part{}); }
Pattern Pattern::constant() { return Pattern(Part{Part::Kind::Constant}); }

Pattern Pattern::call(std::string_view ops, std::vector<Pattern> operands) {
  Part part{Part::Kind::Call, 0, split(ops, ' ')};
  for (Pattern& operand : operands) {
    const Part& inner = *operand.part_;
    if (is_commutative(ops) && inner.ops == part.ops && !inner.may_be_shared &&
        !inner.operands.empty()) {
      part.operands.insert(part.operands.end(), inner.operands.begin(), inner.operands.end());
    } else {
      part.operands.push_back(std::move(operand));
    }
  }
  return Pattern(std::move(part));
}

Pattern Pattern::either(std::vector<Pattern> choices) {
  return Pattern(Part{Part::Kind::Either, 0, {}, std::move(choices)});
}

Pattern Pattern::among_others() const {
  Part part = *part_;
  part.most_other_terms = 2;
  return Pattern(std::move(part));
}

Pattern Pattern::list(std::vector<Pattern> items) {
  return Pattern(Part{Part::Kind::List, 0, {}, std::move(items)});
}

Pattern Pattern::shared() const {
  Part part = *part_;
  part.may_be_shared = true;
  return Pattern(std::move(part));
}

Pattern operator+(const Pattern& a, const Pattern& b) {
  return Pattern::call("aten::add.Tensor", {a, b});
}
Pattern operator-(const Pattern& a, const Pattern& b) {
  return Pattern::call("aten::sub.Tensor", {a, b});
}
Pattern operator*(const Pattern& a, const Pattern& b) {
  return Pattern::call("aten::mul.Tensor", {a, b});
}
Pattern operator/(const Pattern& a, const Pattern& b) {
  return Pattern::call("aten::div.Tensor", {a, b});
}
Pattern pow(const Pattern& base, const Pattern& exponent) {
  return Pattern::call("aten::pow.Tensor_Tensor", {base, exponent});
}
Pattern tanh(const Pattern& x) { return Pattern::call("aten::tanh", {x}); }
Pattern erf(const Pattern& x) { return Pattern::call("aten::erf", {x}); }

const Arg* Found::bound_to(const Pattern::Part* part) const {
  const auto found =
      std::find_if(bound_.begin(), bound_.end(), [&](Goal each) { return each.first == part; });
  return found == bound_.end() ? nullptr : found->second;
}

Tensor Found::operator[](const Pattern& part) const {
  const Arg* arg = bound_to(part.part_.get());
  if (arg == nullptr) throw std::logic_error("a fusion asks for what is not in its pattern");
  return tensor_of(*arg);
}

const Dispatcher::Call& Found::call(const Pattern& part) const {
  return *dispatcher_.producer_of((*this)[part]);
}

void Found::blame(const Pattern& part) const { dispatcher_.set_origin(call(part).origin); }

// These backtrack: each is true if its own goal and all the pending ones can be met together,
// and else leaves everything as it was.

bool Found::match_goals() {
  if (goals_.empty()) return accept_(*this);
  const Goal goal = goals_.back();
  goals_.pop_back();
  if (match(*goal.first, *goal.second)) return true;
  goals_.push_back(goal);
  return false;
}

bool Found::match_call(const Pattern::Part& part, const Dispatcher::Call& call) {
  const size_t count = part.operands.size();
  if (std::count(part.ops.begin(), part.ops.end(), call.op->name) == 0) return false;
  if (count >= 2 && is_commutative(call.op->name))
    return match_chain(part, call.op, first_of(call.args, 2), 0);
  return call.args.size() >= count && match_each(part, first_of(call.args, count));
}

/// Tries `terms`, and then each way to take apart those from `first_open` on.
bool Found::match_chain(const Pattern::Part& part, const Operator* op, const Terms& terms,
                        size_t first_open) {
  if (terms.size() >= part.operands.size() && match_in_any_order(part, terms)) return true;
  if (terms.size() == part.operands.size() + part.most_other_terms) return false;
  for (size_t i = first_open; i < terms.size(); ++i) {
    const Tensor term(terms[i]->value());
    const Dispatcher::Call* inner = term.id() ? dispatcher_.producer_of(term) : nullptr;
    if (inner == nullptr || inner->op != op || !has_one_user(term)) continue;
    Terms longer = terms;
    longer[i] = inner->args.data();
    longer.insert(longer.begin() + static_cast<ptrdiff_t>(i) + 1, &inner->args[1]);
    if (match_chain(part, op, longer, i)) return true;
  }
  return false;
}

bool Found::match_in_any_order(const Pattern::Part& part, Terms terms) {
  const Terms given = terms;
  std::vector<size_t> order(terms.size());
  std::iota(order.begin(), order.end(), 0);
  do {
    for (size_t i = 0; i < order.size(); ++i) terms[i] = given[order[i]];
    if (part.most_other_terms > 0) other_terms_ = std::span(terms).subspan(part.operands.size());
    if (match_each(part, terms)) return true;
  } while (std::next_permutation(order.begin(), order.end()));
  return false;
}

bool Found::match_each(const Pattern::Part& part, const Terms& terms) {
  const size_t count = part.operands.size();
  for (size_t i = count; i-- > 0;) goals_.emplace_back(part.operands[i].part_.get(), terms[i]);
  if (match_goals()) return true;
  goals_.resize(goals_.size() - count);
  return false;
}

bool Found::match(const Pattern::Part& part, const Arg& arg) {
  using enum Pattern::Part::Kind;
  if (const Arg* earlier = bound_to(&part)) return *earlier == arg && match_goals();
  if (part.kind == List)
    return arg.items().size() == part.operands.size() &&
           match_each(part, first_of(arg.items(), part.operands.size()));
  const Tensor x(arg.value());
  if (part.kind == Number && !is_near(arg, part.number)) return false;
  if (part.kind == Constant && !(x.id() && is_constant(x))) return false;
  const Dispatcher::Call* producer = part.kind == Call ? dispatcher_.producer_of(x) : nullptr;
  if (part.kind == Call && (producer == nullptr || !(part.may_be_shared || has_one_user(x))))
    return false;
  bound_.emplace_back(&part, &arg);
  const auto fits = [&](const Pattern& choice) { return match(*choice.part_, arg); };
  if (part.kind == Either ? std::ranges::any_of(part.operands, fits)
                          : (producer != nullptr ? match_call(part, *producer) : match_goals())) {
    return true;
  }
  bound_.pop_back();
  return false;
}

Fusions::Fusions(std::initializer_list<Family> families) {
  for (const Family family : families) family(*this);
}

void Fusions::add_row(const Pattern& pattern, const std::function<Outcome(const Found&)>& replace) {
  for (const std::string_view op : pattern.part_->ops)
    rows_by_op_[op].push_back({pattern, replace});
}

std::optional<Tensors> Fusions::apply(Dispatcher& dispatcher, const Dispatcher::Call& call) const {
  const auto rows = rows_by_op_.find(call.op->name);
  if (rows == rows_by_op_.end()) return std::nullopt;
  Outcome results;
  const Row* current = nullptr;
  const auto replace = [&](const Found& found) {
    const Origin* const origin = dispatcher.origin();
    const Builder::Checkpoint start = dispatcher.checkpoint();
    try {
      results = current->replace(found);
      for (const Arg* term : found.other_terms_) {
        if (results)
          results =
              dispatcher.call(*call.op, chain_step(*call.op, results->at(0), tensor_of(*term)));
      }
    } catch (const Refusal&) {
      results.reset();
    }
    dispatcher.set_origin(origin);
    if (!results) dispatcher.undo(start);
    return results.has_value();
  };
  for (const Row& row : rows->second) {
    current = &row;
    if (Found(dispatcher, call, std::cref(replace)).match_call(*row.pattern.part_, call)) break;
  }
  return results;
}

}  // namespace pt2c
