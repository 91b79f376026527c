// No device has int64. Each int64 input becomes int32, and each int64 result is computed in int32
// and cast back. The next operator looks through that cast, so it is swept away.

#include <algorithm>

#include "base/text.h"
#include "devices/accelerators/rules.h"
#include "devices/accelerators/table.h"
#include "lowering/nan_checks.h"
#include "ops/ops.h"

namespace pt2c::accelerators {
namespace {

/// The int32 that a lowered node casts to `id`; else no id.
ValueId source_of_cast(const Graph& graph, ValueId id) {
  const Node* node = graph.producer_of(id);
  if (node == nullptr || !is_one_of(after(node->op->base_name(), "::"), "CAST Cast cast"))
    return {};
  ValueId source;
  for_each_value(node->args, [&](ValueId operand) { source = operand; });
  return graph.dtype_of(id) == DType::Int64 && graph.dtype_of(source) == DType::Int32 ? source
                                                                                      : ValueId();
}

/// A product with such a constant is likely a hash, which needs all 64 bits.
bool is_large_factor(Tensor x) {
  return is_constant(x) && facts_of(x).largest_magnitude() > 0x1p12;
}

/// Whether the facts of its operands hold the result of the current call within int32.
bool provably_fits(const Tensors& operands) {
  const std::string_view op = current_operator().name;
  const auto magnitude = [&](size_t i) { return facts_of(operands[i]).largest_magnitude(); };
  double largest = 0;
  if (is_one_of(op, "aten::add.Tensor aten::sub.Tensor")) largest = magnitude(0) + magnitude(1);
  if (is_one_of(op, "aten::neg aten::abs aten::div.Tensor_mode aten::fmod.Tensor"))
    largest = magnitude(0);
  if (op == "aten::mul.Tensor") largest = magnitude(0) * magnitude(1);
  if (is_one_of(op, "aten::sum.dim_IntList aten::cumsum"))
    largest = magnitude(0) * static_cast<double>(operands[0].numel().range().max);
  return largest <= INT32_MAX;
}

/// On a device, sums of ids, positions and counts are taken not to overflow, and a product that is
/// not proved to fit is checked. A CPU computes in int64 what is not proved to fit.
std::optional<Tensors> in_int32() {
  Args args = current_arguments();
  Tensors operands;
  for (Arg& arg : args) {
    arg.replace_leaves([&](Arg& leaf) {
      if (!leaf.value() || Tensor(leaf.value()).dtype() != DType::Int64) return;
      operands.push_back(narrowed(Tensor(leaf.value())));
      leaf = operands.back();
    });
  }
  if (operands.empty() || std::ranges::count(operands, DType::Int64, &Tensor::dtype) > 0) return {};
  if (!is_for_device() && !provably_fits(operands)) return {};
  const std::string_view op = current_operator().name;
  const bool may_overflow = op == "aten::mul.Tensor" && !provably_fits(operands);
  if (may_overflow && std::ranges::any_of(operands, is_large_factor)) return {};
  const Types& wanted = result_types();
  Types types = wanted;
  for (Type& type : types) {
    if (type.is_number) return {};
    if (type.dtype == DType::Int64) type.dtype = DType::Int32;
  }
  Tensors results = primitive_many(op, args, types);
  if (may_overflow) {
    const auto [a, b] = std::pair(operands[0], operands[1]);
    const Tensor is_exact =
        truncated_div(results[0], b + cast(b == 0, b.dtype())) == a * cast(b != 0, a.dtype());
    guard(all(is_exact, axis_range(0, is_exact.rank())), "a product of integers fits int32");
  }
  for (size_t i = 0; i < results.size(); ++i)
    results[i] = wanted[i].dtype == DType::Int64 ? widened(results[i]) : results[i];
  return results;
}

MaybeTensor convert(Tensor x, DType dtype) {
  // Such as the logarithm of 0, which a later `where` leaves out.
  if (is_for_device() && is_constant(x) && is_floating(x.dtype()) && dtype == DType::Int64) {
    const Tensor finite = where(abs(x) < 0x1p31, x, cast(-0x1p31, x.dtype()));
    if (is_constant(finite) && !finite.is(x)) return cast(finite, dtype);
  }
  if (x.dtype() == DType::Int64) {
    const Tensor narrow = narrowed(x);
    return narrow.is(x) ? MaybeTensor() : cast(narrow, dtype);
  }
  if (dtype != DType::Int64 || x.dtype() == DType::Int32 || info(x.dtype()).bytes > 4 ||
      x.dtype() == DType::UInt32)
    return {};
  if (!is_for_device() && is_floating(x.dtype()) && facts_of(x).largest_magnitude() > INT32_MAX)
    return {};
  return widened(cast(x, DType::Int32));
}

}  // namespace

void add_cast(Graph& graph, ValueId from, ValueId to) {
  graph.add_node(Graph::kMain, {.op = &graph.context().operator_named("aten::_to_copy"),
                                .args = {from, graph.dtype_of(to)},
                                .results = {to}});
}

void take_inputs_as(Program& program, DType given, DType taken, bool with_updates) {
  Graph& graph = program.graph;
  for (size_t i = 0; i < program.inputs.size(); ++i) {
    Input& input = program.inputs[i];
    const ValueId original = input.value.value();
    if (!original || graph.dtype_of(original) != given || (input.initial && !with_updates))
      continue;
    const Type type{taken, graph.type_of(original).shape};
    input.value = graph.add_value(type, input.name);
    if (input.initial)
      input.initial =
          Constant::from_elements(type.dtype, input.initial->sizes, input.initial->elements());
    std::ranges::replace(graph.main().inputs, original, input.value.value());
    graph[original].name = {};
    add_cast(graph, input.value.value(), original);
    std::rotate(graph.main().nodes.begin(), graph.main().nodes.end() - 1, graph.main().nodes.end());
    for (size_t at = 0; at < program.outputs.size(); ++at) {
      if (program.outputs[at].updates != i || !with_updates) continue;
      const ValueId updated = graph.add_value(type);
      add_cast(graph, graph.main().outputs[at].value(), updated);
      graph.main().outputs[at] = updated;
    }
  }
}

void give_int32_outputs(Graph& lowered) {
  for (Arg& output : lowered.main().outputs) {
    if (const ValueId narrow = source_of_cast(lowered, output.value())) output = narrow;
  }
  const std::vector<uint32_t> uses = lowered.use_counts();
  std::erase_if(lowered.main().nodes, [&](NodeId id) {
    const std::vector<ValueId>& results = lowered[id].results;
    return results.size() == 1 && source_of_cast(lowered, results[0]) &&
           uses[results[0].index] == 0;
  });
}

Tensor widened(Tensor x) {
  return is_constant(x) ? cast(x, DType::Int64) : primitive(kWiden, {x}, {DType::Int64, x.shape()});
}

Tensor narrowed(Tensor x) {
  if (x.dtype() != DType::Int64) return x;
  Builder& builder = Builder::current();
  const Tensor wide = builder.as_tensor(x);
  if (const ValueId source = source_of_cast(builder.graph(), wide.id())) return Tensor(source);
  const Constant* known = builder.graph().constant_of(wide.id());
  if (known == nullptr) return x;
  const std::vector<Element> elements = known->elements();
  const auto fits = [](Element each) {
    return each.integer >= INT32_MIN && each.integer <= INT32_MAX;
  };
  return std::ranges::all_of(elements, fits) ? builder.literal({DType::Int32, x.shape()}, elements)
                                             : x;
}

void add_int32_rules(RuleSet& rules) {
  constexpr std::string_view kOperators =
      "aten::add.Tensor aten::sub.Tensor aten::mul.Tensor aten::div.Tensor_mode aten::fmod.Tensor "
      "aten::neg aten::abs aten::maximum aten::minimum aten::eq.Tensor aten::lt.Tensor "
      "aten::le.Tensor aten::where.self aten::sum.dim_IntList aten::cumsum aten::amax aten::amin "
      "aten::view aten::permute aten::expand aten::slice.Tensor aten::select.int "
      "aten::split_with_sizes aten::cat aten::constant_pad_nd aten::index_select aten::gather";
  for (const std::string_view op : split(kOperators, ' ')) rules.add(op, in_int32).arity.reset();
  rules.add("aten::_to_copy", convert);
  // Only the lowest bit meets a mask's 0 or 1.
  rules
      .add("aten::bitwise_and.Tensor",
           [](Tensor a, Tensor b) -> MaybeTensor {
             const auto is_bit = [](Tensor x) {
               return facts_of(x).low >= 0 && facts_of(x).high <= 1;
             };
             if (!is_bit(b)) std::swap(a, b);
             return is_bit(b) ? abs(fmod(a, 2)) * b : MaybeTensor();
           })
      .only(kIntegers);
}

void adapt(Recipe& recipe, std::string_view device, const RuleSet& rules) {
  Target& target = recipe.target;
  target.rules.insert(target.rules.begin(), &rules);
  target.device = device;
  target.folds_all_constants = true;
  target.highest_rank = [](const Operator&) -> int64_t { return 4; };
  recipe.passes = Recipe::Passes::Required;
  recipe.early_passes.push_back({"int32", [](Program program, const Target& canonical) {
                                   take_inputs_as(program, DType::Int64, DType::Int32);
                                   return rewrite(program, canonical);
                                 }});
  recipe.complete = [rest = recipe.complete](Lowered& lowered) {
    if (!has_errors(lowered.findings)) give_int32_outputs(lowered.program.graph);
    rest(lowered);
  };
}

}  // namespace pt2c::accelerators
