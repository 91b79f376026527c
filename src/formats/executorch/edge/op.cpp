#include "formats/executorch/edge/op.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "formats/executorch/edge/kernels.h"
#include "formats/executorch/edge/scalars.h"
#include "ir/builder.h"
#include "ops/quantized/grouped.h"
#include "verify/edge_rows.h"

namespace pt2c::edge {
namespace {

constexpr size_t kHighestRank = 16;

thread_local const KernelSet* current_kernels = nullptr;

/// Whether the kernel computes with this tensor, and is not just steered by it.
bool is_data(const Parameter& parameter) {
  return parameter.kind == Parameter::Kind::Tensor &&
         !is_one_of(parameter.name, "condition index indices");
}

/// The dtype that the table of kernels speaks of.
DType main_dtype(const Operator& op, const Args& args, const Types& results) {
  if (contains(op.name, "::quantize_")) return results[0].dtype;
  for (size_t i = 0; i < args.size(); ++i) {
    const Arg& first = args[i].items().empty() ? args[i] : args[i].items()[0];
    if (is_data(op.signature.parameters[i]) && first.value()) return Tensor(first.value()).dtype();
  }
  return results[0].dtype;
}

/// Leaves only tensors where the schema has tensors, and only the runtime's scalars elsewhere.
Arg for_runtime(const Parameter& parameter, const Arg& leaf) {
  if (parameter.kind != Parameter::Kind::Tensor) {
    if (leaf.value()) return runtime_scalar(Tensor(leaf.value()));
    return leaf.is(Arg::Kind::Int) ? runtime_int(leaf.dim()) : leaf;
  }
  if (leaf.is_none()) return leaf;
  const Tensor x = Builder::current().as_tensor(tensor_of(leaf));
  require(x.shape().size() <= kHighestRank, "the runtime's tensors have at most 16 axes");
  return x;
}

Args bind(const Operator& op, const Args& args) {
  const Match fit = match(op.signature, args, {}, Builder::current().graph());
  if (!fit) refuse(fmt::format("in {}, {}", op.name, fit.mismatches[0].reason));
  Args bound = fit.bound_arguments(op.signature);
  for (size_t i = 0; i < bound.size(); ++i) {
    const Parameter& parameter = op.signature.parameters[i];
    if (is_inert(parameter)) bound[i] = parameter.default_value.value_or(Arg());
    bound[i].replace_leaves([&](Arg& leaf) { leaf = for_runtime(parameter, leaf); });
  }
  return bound;
}

/// `dtype`, and then those in which computing and casting back gives the same.
std::vector<DType> stand_ins(DType dtype) {
  std::vector<DType> dtypes{dtype};
  for (const DType wider : (is_floating(dtype) ? kFloats : kIntegers).members()) {
    if (wider != dtype && holds_every_value(wider, dtype)) dtypes.push_back(wider);
  }
  return dtypes;
}

void widen(const Operator& op, Args& args, Types& results, DType from, DType to) {
  for (size_t i = 0; i < args.size(); ++i) {
    if (args[i] == Arg(from)) args[i] = to;
    if (!is_data(op.signature.parameters[i])) continue;
    args[i].replace_leaves([&](Arg& leaf) {
      const Tensor x(leaf.value());
      if (leaf.value() && x.dtype() == from) leaf = cast(x, to);
    });
  }
  for (Type& type : results) {
    if (type.dtype == from) type.dtype = to;
  }
}

bool fits_dialect(const Operator& op, const Args& args, const Types& results) {
  std::vector<std::optional<DType>> dtypes;
  for (const Type& type : results) dtypes.emplace_back(type.dtype);
  return op.name == "aten::scalar_tensor" ||
         !edge_misfit(op, args, dtypes, Builder::current().graph());
}

/// Some kernels abort where there is nothing to compute.
std::optional<Tensors> without_computing(std::string_view op, const Types& results) {
  const auto is_empty = [](const Type& type) { return product(type.shape).is(0); };
  if (is_one_of(op, "aten::full dim_order_ops::_empty_dim_order aten::nonzero") ||
      !std::all_of(results.begin(), results.end(), is_empty)) {
    return std::nullopt;
  }
  Tensors empties;
  for (const Type& type : results) empties.push_back(full(type.shape, 0, type.dtype));
  return empties;
}

Tensors emit(const Operator& op, Args args, const Types& results) {
  const bool is_fresh =
      op.has_tag("nondeterministic_seeded") || op.name == "dim_order_ops::_empty_dim_order";
  Node node{&op, std::move(args)};
  return is_fresh ? Builder::current().emit_unshared(std::move(node), results)
                  : Builder::current().emit(std::move(node), results);
}

}  // namespace

Op& Op::in_float32() {
  avoided_ = {DType::Float16, DType::BFloat16};
  return *this;
}

Tensors Op::typed(Types results) const {
  if (std::optional<Tensors> empties = without_computing(name_, results)) return *empties;
  const Kernel* kernel = kernel_of(name_);
  if (kernel == nullptr) refuse(fmt::format("the runtime has no kernel for {}", name_));
  // Most views become aliases, and call no kernel.
  if (current_kernels != nullptr && !current_kernels->has(kernel->name) &&
      name_ != "aten::view_copy")
    refuse(fmt::format("it needs {}, which is not among the listed kernels", kernel->name));
  for (Type& type : results) {
    require(type.shape.size() <= kHighestRank, "the runtime's tensors have at most 16 axes");
    type = {type.dtype, type.shape};
  }
  const Operator& op = Builder::current().context().operator_named(name_);
  const Args bound = bind(op, args_);
  const DType dtype = main_dtype(op, bound, results);
  // A cast would widen by calling itself, and a wider quantised integer means something else.
  const bool may_widen = op.domain() == "aten";
  for (const DType computed : may_widen ? stand_ins(dtype) : std::vector{dtype}) {
    if (!(kernel->dtypes - avoided_).contains(computed)) continue;
    Args args = bound;
    Types types = results;
    if (computed != dtype) widen(op, args, types, dtype, computed);
    if (!fits_dialect(op, args, types)) continue;
    Tensors values = emit(op, std::move(args), types);
    for (size_t i = 0; i < values.size(); ++i) values[i] = cast(values[i], results[i].dtype);
    return values;
  }
  refuse(fmt::format("the kernel {} does not take {}", kernel->name, to_string(dtype)));
}

KernelScope::KernelScope(const KernelSet& kernels)
    : outer_(std::exchange(current_kernels, &kernels)) {}

KernelScope::~KernelScope() { current_kernels = outer_; }

Rule& add_kernel(RuleSet& rules, std::string_view op, std::string_view edge_op) {
  return add_for_any_arguments(rules, op, [name = edge_op.empty() ? op : edge_op] {
    return Op(name, current_arguments()).results();
  });
}

MaybeTensor stored_in_float16(Tensor weight) {
  const auto narrow = is_constant(weight) ? constant_of(weight).narrow_form() : std::nullopt;
  if (!narrow || narrow->dtype != DType::Float16) return std::nullopt;
  return constant_like(weight, narrow);
}

bool may_turn_out_empty(Dim size) {
  const std::vector<const Atom*> symbols = symbols_in(size);
  return possibly(size == 0) && std::any_of(symbols.begin(), symbols.end(), [](const Atom* symbol) {
           return symbol->place.empty();
         });
}

Tensor with_zeros_after(Tensor x, int64_t axis) {
  return cat({x, full(resized(x, axis, 1), 0, x.dtype())}, axis);
}

void require_elements(Tensor x) {
  require(!x.numel().is(0), "the kernel does not take an empty tensor");
}

}  // namespace pt2c::edge
