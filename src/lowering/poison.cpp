// What the Dispatcher makes of a refusal: a finding, and values that stand in for the results.

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "lowering/dispatcher.h"
#include "lowering/narrowing.h"
#include "ops/complex/pairs.h"

namespace pt2c {
namespace {

constexpr std::string_view kPoison = "pt2c::poison";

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

Finding finding_for(const Refusal& refusal, const Origin* origin, const Target& target) {
  const std::string_view op = origin != nullptr ? origin->op : "the program";
  Finding finding{refusal.code, {}, origin, refusal.earlier};
  if (refusal.code == kNoRule) {
    finding.message = fmt::format("{} has no {} lowering", op, target.title);
    finding.help = "compute it outside the model, or express it with other operators";
    if (target.has_custom_ops && contains(op, "::") && !op.starts_with("higher_order::"))
      finding.help += fmt::format(", or map it with --custom-op {}=domain::Op", op);
  } else {
    finding.message =
        fmt::format("{} cannot be lowered to {}: {}", op, target.title, refusal.reason);
  }
  if (refusal.code == kUnprovedAliasing) finding.help = "call .clone() before writing in place";
  if (refusal.code == kNoFloat64)
    finding.help = "if float32 is precise enough here, pass --narrow-float64";
  if (refusal.code == kTypeDisagrees) {
    finding.help =
        "unless the archive was edited, this is a fault in a rule of pt2c: please report it";
  }
  return finding;
}

}  // namespace

Tensors Dispatcher::poison(const Refusal& refusal, const Args& args, const Types& results,
                           bool is_whole_node) {
  Remark remark{finding_for(refusal, origin(), target_), {}, is_whole_node};
  const std::string operands =
      describe_operands(step_args_ != nullptr ? *step_args_ : args, graph());
  if (!operands.empty()) remark.finding.notes.insert(remark.finding.notes.begin(), operands);
  // The operands stay alive, so that what is wrong with them is reported too.
  Node node{&context().operator_named(kPoison), {}};
  for_each_value(args, [&](ValueId id) { node.args.emplace_back(id); });
  Tensors standins;
  for (const Type& type : results) {
    Tensor standin = emit_unshared(node, stored_types({type}))[0];
    remark.values.push_back(standin.id());
    if (is_complex(type.dtype)) standin = as_complex(standin);
    standins.push_back(type.is_number ? as_number(standin, type.size) : standin);
  }
  remarks_.push_back(std::move(remark));
  return standins;
}

std::vector<Finding> Dispatcher::findings(const std::vector<bool>& is_needed,
                                          bool lost_side_effect) const {
  const auto matters = [&](const Remark& remark) {
    return std::ranges::any_of(remark.values, [&](ValueId id) { return is_needed[id.index]; });
  };
  const auto is_fatal = [&](const Remark& remark) {
    return remark.finding.code.is_error() && matters(remark);
  };
  // A refused node may be dead only because its user was refused too.
  const bool fails = lost_side_effect || std::ranges::any_of(remarks_, is_fatal);
  std::vector<Finding> found;
  for (const Remark& remark : remarks_) {
    if (matters(remark) || (fails && remark.is_whole_node)) found.push_back(remark.finding);
  }
  return found;
}

}  // namespace pt2c
