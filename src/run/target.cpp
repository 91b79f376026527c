#include "run/target.h"

#include <mutex>

#include "base/text.h"
#include "kernels/kernel.h"
#include "lowering/narrowing.h"
#include "lowering/sweep.h"
#include "ops/calls.h"
#include "ops/core/control.h"
#include "ops/core/promotion.h"
#include "passes/fusions/fusions.h"

namespace pt2c {
namespace {

std::optional<Tensors> as_it_is() {
  const Operator& op = current_operator();
  Builder& builder = Builder::current();
  if (op.name != kIf && op.name != kLoop && !has_kernel(op, current_arguments(), builder.graph()))
    return std::nullopt;
  const Types& results = result_types();
  return op.has_tag("nondeterministic_seeded")
             ? builder.emit_unshared({&op, current_arguments()}, results)
             : builder.emit({&op, current_arguments()}, results);
}

void add_kernel_rules(RuleSet& rules) {
  std::vector<std::string_view> ops = operators_with_kernels();
  ops.insert(ops.end(), {kIf, kLoop});
  for (const std::string_view op : ops) rules.add(op, as_it_is).arity.reset();
}

}  // namespace

bool has_fast_kernel(const Operator& op, const Args& args, const Graph& graph) {
  bool fits = fast_kernel(op.name) != nullptr;
  for_each_value(args, [&](ValueId id) {
    fits = fits && (kFloatsUpTo32.contains(graph.dtype_of(id)) ||
                    (graph.is_number(id) && id != args[0].value()));
  });
  if (!fits || !is_one_of(op.name, "aten::linear aten::convolution")) return fits;
  const size_t rank = graph.type_of(calls::Layer(args).weight.value()).shape.size();
  return op.name == "aten::linear" ? rank == 2
                                   : rank <= 4 && !calls::Convolution{args}.is_transposed;
}

bool has_kernel(const Operator& op, const Args& args, const Graph& graph) {
  return reference_kernel(op.name) != nullptr || has_fast_kernel(op, args, graph);
}

Lowered canonicalise_to_run(const Program& source) {
  const auto is_fast = [](const Operator& op) { return fast_kernel(op.name) != nullptr; };
  static const RuleSet kRules({add_narrowing_rules});
  return legalise(source, {.title = "pt2c's executor",
                           .rules = {&kRules},
                           .has_float8 = true,
                           .walk = {true, is_fast, &weight_fusions()}});
}

Graph decomposed(const Graph& graph, const Operator& op, const std::function<Args()>& make_args,
                 const Types& results) {
  static const RuleSet kRules({add_kernel_rules});
  // All graphs of a model share their tables of types and sizes.
  static std::mutex building;
  const std::lock_guard lock(building);
  const Target target{.title = "pt2c's executor",
                      .rules = {&kRules},
                      .takes_all_or_nothing = true,
                      .has_float8 = true,
                      .walk = {.keeps_whole = [](const Operator&) { return false; }}};
  Graph made(graph.shared_context());
  Dispatcher dispatcher(made, target);
  for (const Tensor result : dispatcher.primitive(op, make_args(), results))
    made.main().outputs.push_back(result);
  sweep(dispatcher);
  return made;
}

}  // namespace pt2c
