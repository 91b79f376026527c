#include "passes/rounded_operands.h"

#include <algorithm>

#include "analysis/facts.h"
#include "lowering/target.h"
#include "ops/core/check.h"
#include "ops/nn/experts.h"
#include "ops/ops.h"

namespace pt2c {

RoundedOperands::RoundedOperands(const Graph& source)
    : source_(source), nans_(source.value_count()) {
  for (const ValueId input : source.main().inputs)
    nans_[input.index] = is_floating(source.dtype_of(input)) ? Nan::Given : Nan::None;
  for (const NodeId id : source.main().nodes) main_nodes_.insert(&source[id]);
}

void RoundedOperands::pass_on(const Node& node, const Args& args) {
  if (node.op->name == kSplitRows) split_operands_.emplace(&node, tensor_of(args[0]));
  const auto has_block = [](const Arg& arg) { return bool(arg.block()); };
  Nan reached = may_create_nan(*node.op, args)              ? Nan::Computed
                : std::ranges::any_of(node.args, has_block) ? Nan::Given
                                                            : Nan::None;
  for_each_value(node.args, [&](ValueId id) { reached = std::max(reached, nans_[id.index]); });
  for (const ValueId result : node.results)
    nans_[result.index] = is_floating(source_.dtype_of(result)) ? reached : Nan::None;
}

// The operand is searched, not the inputs that lead to it, which may be a whole cache.
bool RoundedOperands::guard(const Node& node, Tensor x) {
  const Node* maker = source_.producer_of(node.args[0].value());
  // One search serves the rows of all experts.
  const bool is_part = maker != nullptr && maker->op->name == kSplitRows;
  const ValueId operand = (is_part ? *maker : node).args[0].value();
  if (nans_[operand.index] == Nan::Computed && has_checks()) {
    nans_[node.results[0].index] = Nan::Computed;
    return false;
  }
  if (!main_nodes_.contains(&node)) {
    check(!has_nan(x), "the operand of a quantised layer has no NaN");
  } else if (nans_[operand.index] == Nan::Given) {
    nans_[operand.index] = Nan::None;
    search_later(is_part ? split_operands_.at(maker) : x);
  }
  return true;
}

void RoundedOperands::require_numbers(const Node& node, Tensor x) {
  const ValueId operand = node.args[0].value();
  // An infinity would end at the edge of the range, and look like a number.
  if (std::exchange(nans_[operand.index], Nan::None) != Nan::None)
    search_later(source_.producer_of(operand) == nullptr ? x * -0.0 : x);
}

void RoundedOperands::search_later(Tensor x) {
  const Tensor wide = cast(x, DType::Float32);
  const auto alike = std::ranges::find(totals_, wide.type(), &Tensor::type);
  alike != totals_.end() ? void(*alike = *alike + wide) : totals_.push_back(wide);
}

void RoundedOperands::add_checks() {
  for (const Tensor total : std::exchange(totals_, {}))
    check(!has_nan(total), "the operands of quantised layers have no NaN");
}

}  // namespace pt2c
