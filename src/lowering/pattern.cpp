#include "lowering/pattern.h"

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "base/text.h"

namespace pt2c {

struct Pattern::Part {
  enum class Kind : uint8_t { Any, Constant, Number, Call, List };

  Kind kind = Kind::Any;
  double number = 0;
  std::vector<std::string_view> ops = {};
  std::vector<Pattern> operands = {};
  bool may_be_shared = false;
};

namespace {

bool is_commutative(std::string_view op) {
  return is_one_of(op, "aten::add.Tensor aten::mul.Tensor aten::maximum aten::minimum");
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
  return Pattern(Part{Part::Kind::Call, 0, split(ops, ' '), std::move(operands)});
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
  if (goals_.empty()) return true;
  const Goal goal = goals_.back();
  goals_.pop_back();
  if (match(*goal.first, *goal.second)) return true;
  goals_.push_back(goal);
  return false;
}

bool Found::match_call(const Pattern::Part& part, const Dispatcher::Call& call) {
  const size_t count = part.operands.size();
  if (std::count(part.ops.begin(), part.ops.end(), call.op->name) == 0 || call.args.size() < count)
    return false;
  const size_t orders = count == 2 && is_commutative(call.op->name) ? 2 : 1;
  for (size_t turn = 0; turn < orders; ++turn) {
    if (match_each(part, call.args, turn)) return true;
  }
  return false;
}

bool Found::match_each(const Pattern::Part& part, const Args& args, size_t turn) {
  const size_t count = part.operands.size();
  for (size_t i = count; i-- > 0;)
    goals_.emplace_back(part.operands[i].part_.get(), &args[(i + turn) % count]);
  if (match_goals()) return true;
  goals_.resize(goals_.size() - count);
  return false;
}

bool Found::match(const Pattern::Part& part, const Arg& arg) {
  using enum Pattern::Part::Kind;
  if (const Arg* earlier = bound_to(&part)) return *earlier == arg && match_goals();
  if (part.kind == List)
    return arg.items().size() == part.operands.size() && match_each(part, arg.items(), 0);
  const Tensor x(arg.value());
  if (part.kind == Number && !is_near(arg, part.number)) return false;
  if (part.kind == Constant && !(x.id() && is_constant(x))) return false;
  const Dispatcher::Call* producer = part.kind == Call ? dispatcher_.producer_of(x) : nullptr;
  if (part.kind == Call && (producer == nullptr || !(part.may_be_shared || has_one_user(x))))
    return false;
  bound_.emplace_back(&part, &arg);
  if (producer != nullptr ? match_call(part, *producer) : match_goals()) return true;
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
  for (const Row& row : rows->second) {
    Found found(dispatcher, call);
    if (!found.match_call(*row.pattern.part_, call)) continue;
    const Origin* const origin = dispatcher.origin();
    const Builder::Checkpoint start = dispatcher.checkpoint();
    Outcome results;
    try {
      results = row.replace(found);
    } catch (const Refusal&) {
      results.reset();
    }
    dispatcher.set_origin(origin);
    if (results) return results;
    dispatcher.undo(start);
  }
  return std::nullopt;
}

}  // namespace pt2c
