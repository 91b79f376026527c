#include "analysis/decoder.h"

#include <algorithm>

#include "verify/guards.h"

namespace pt2c {
namespace {

/// What the guards say is at most 0.
Shape never_positive(const Program& source) {
  Shape sizes;
  for (const UnprovedGuard& guard : unproved_guards(source)) {
    const auto* test =
        guard.expression ? std::get_if<GuardExpression::Call>(&guard.expression->value) : nullptr;
    if (test == nullptr || test->operands.size() != 2) continue;
    const auto* left = std::get_if<Dim>(&test->operands.front().value);
    const auto* right = std::get_if<Dim>(&test->operands.back().value);
    if (left == nullptr || right == nullptr) continue;
    if (test->op == "operator.le" || test->op == "operator.eq") sizes.push_back(*left - *right);
    if (test->op == "operator.ge" || test->op == "operator.eq") sizes.push_back(*right - *left);
  }
  return sizes;
}

}  // namespace

Decoder::Decoder(const Program& program) {
  for (size_t i = 0; i < program.inputs.size(); ++i) {
    const Input& input = program.inputs[i];
    if (!input.value.value()) continue;
    const Shape& shape = program.graph.type_of(input.value.value()).shape;
    if (shape.size() == 2 || shape.size() == 3) token_counts.push_back(shape[1]);
    if (shape.size() != 4) continue;
    if (input.initial) {
      // Such a cache may have its tokens before its heads.
      state_length = std::max(
          {state_length, input.initial->sizes[kHeadAxis], input.initial->sizes[kTokenAxis]});
    } else {
      caches.push_back({i, shape[kHeadAxis], shape[kTokenAxis], shape.back()});
    }
  }
}

std::map<size_t, Dim> Decoder::lengths_in_use(const Program& source) const {
  const Shape bounded = never_positive(source);
  const auto is_bounded = [&](Dim size) {
    return std::ranges::any_of(bounded, [&](Dim each) { return each.is(size); });
  };
  constexpr size_t kMostCandidates = 8;
  const auto counts = std::span(token_counts).first(std::min(token_counts.size(), kMostCandidates));
  std::map<size_t, Dim> lengths;
  for (const Cache& cache : caches) {
    if (cache.tokens.as_symbol() == nullptr) continue;
    for (const Dim all : counts) {
      for (const Dim fresh : counts) {
        const Dim excess = all - fresh - cache.tokens;
        if (is_bounded(excess) && is_bounded(-excess)) lengths.emplace(cache.input, all - fresh);
      }
    }
  }
  return lengths;
}

}  // namespace pt2c
