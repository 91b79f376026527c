#pragma once

// Patterns over the calls that a walk has lowered so far, and the fusions that they trigger.

#include <functional>
#include <memory>
#include <span>
#include <unordered_map>

#include "lowering/dispatcher.h"

namespace pt2c {

/// A formula. One that appears twice in another stands for the same tensor both times.
///
/// A chain of sums or of products matches in any order and any grouping. Casts and views that
/// change nothing are no obstacle, since no call is made for them. A call matches only if nothing
/// else uses its result, so that a fusion never has work done twice.
class Pattern {
 public:
  /// A constant of one element that is `value`, up to the rounding of float32.
  Pattern(double value);
  /// Any argument at all.
  static Pattern any();
  static Pattern constant();
  /// A call of one of the space-separated `ops`, whose first arguments match `operands`.
  static Pattern call(std::string_view ops, std::vector<Pattern> operands = {});
  /// A list of as many items.
  static Pattern list(std::vector<Pattern> items);
  /// The first of these that matches.
  static Pattern either(std::vector<Pattern> choices);
  /// This call, even if its result has other users.
  Pattern shared() const;
  /// For a whole pattern that is a chain: also where that has further terms. They are applied to
  /// the replacement.
  Pattern among_others() const;

 private:
  friend class Found;
  friend class Fusions;
  struct Part;
  explicit Pattern(Part part);

  std::shared_ptr<const Part> part_;
};

Pattern operator+(const Pattern& a, const Pattern& b);
Pattern operator-(const Pattern& a, const Pattern& b);
Pattern operator*(const Pattern& a, const Pattern& b);
Pattern operator/(const Pattern& a, const Pattern& b);
Pattern pow(const Pattern& base, const Pattern& exponent);
Pattern tanh(const Pattern& x);
Pattern erf(const Pattern& x);

/// What the parts of a pattern stand for, where it matched.
class Found {
 public:
  Tensor operator[](const Pattern& part) const;
  /// For a part inside a choice.
  bool has(const Pattern& part) const { return bound_to(part.part_.get()) != nullptr; }
  /// For a part that is a call.
  const Dispatcher::Call& call(const Pattern& part) const;
  /// The call that the whole pattern matched, which has not been lowered yet.
  const Dispatcher::Call& root() const { return root_; }
  /// The type of its result, if it is a primitive or is kept whole.
  const Type& type() const { return root_.results.value().at(0); }

  /// Has the replacement point at the source line of this call, and not at the root's.
  void blame(const Pattern& part) const;
  /// Whether only one call uses `x`.
  bool has_one_user(Tensor x) const { return dispatcher_.uses_of(x) <= 1; }

 private:
  friend class Fusions;
  using Goal = std::pair<const Pattern::Part*, const Arg*>;

  /// `accept` is the last goal. If it declines, the search goes on for another way to match.
  Found(Dispatcher& dispatcher, const Dispatcher::Call& root,
        std::function<bool(const Found&)> accept)
      : dispatcher_(dispatcher), root_(root), accept_(std::move(accept)) {}
  bool match_call(const Pattern::Part& part, const Dispatcher::Call& call);
  using Terms = std::vector<const Arg*>;
  bool match_chain(const Pattern::Part& part, const Operator* op, const Terms& terms,
                   size_t first_open);
  bool match_in_any_order(const Pattern::Part& part, Terms terms);
  bool match_each(const Pattern::Part& part, const Terms& terms);
  bool match_goals();
  bool match(const Pattern::Part& part, const Arg& arg);
  const Arg* bound_to(const Pattern::Part* part) const;

  Dispatcher& dispatcher_;
  const Dispatcher::Call& root_;
  std::function<bool(const Found&)> accept_;
  std::vector<Goal> goals_;
  std::vector<Goal> bound_;
  std::span<const Arg* const> other_terms_;
};

/// Replacements for patterns. Each call is offered to them, in order, before any rule.
class Fusions {
 public:
  using Family = void (*)(Fusions&);
  explicit Fusions(std::initializer_list<Family> families);

  /// `replace` takes a Found and returns a Tensor or Tensors. It may decline with an empty
  /// optional, or by refusing. What it calls is offered to the fusions in turn.
  template <typename Replace>
  void add(const Pattern& pattern, Replace replace) {
    add_row(pattern, [replace](const Found& found) { return spread(replace(found)); });
  }

  std::optional<Tensors> apply(Dispatcher& dispatcher, const Dispatcher::Call& call) const;

 private:
  using Outcome = std::optional<Tensors>;
  struct Row {
    Pattern pattern;
    std::function<Outcome(const Found&)> replace;
  };

  static Outcome spread(Tensor result) { return Tensors{result}; }
  static Outcome spread(MaybeTensor result) { return result ? spread(*result) : Outcome(); }
  static Outcome spread(Outcome results) { return results; }
  void add_row(const Pattern& pattern, const std::function<Outcome(const Found&)>& replace);

  std::unordered_map<std::string_view, std::vector<Row>> rows_by_op_;
};

}  // namespace pt2c
