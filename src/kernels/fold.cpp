#include "kernels/fold.h"

#include <algorithm>

#include "base/text.h"
#include "kernels/kernel.h"
#include "kernels/scalar_functions.h"

namespace pt2c {
namespace {

/// An Element holds neither all of uint64, nor a complex number.
bool is_computable(DType dtype) {
  return dtype != DType::UInt64 && dtype != DType::Float8E8M0FNU && !is_complex(dtype);
}

int64_t integer(const Arg& arg) { return arg.dim().constant_term(); }

bool is_foldable(std::string_view op) {
  return scalar_functions().contains(op) ||
         is_one_of(op,
                   "aten::view aten::_to_copy aten::full aten::expand aten::where.self aten::cat "
                   "aten::permute aten::slice.Tensor aten::arange.start_step aten::index_select "
                   "aten::cumsum aten::matmul aten::sum.dim_IntList aten::mean.dim aten::amax "
                   "aten::amin aten::any.dims");
}

/// Whether all operands are small constants, and all sizes among `args` are static.
bool is_known(const Args& args, const Graph& graph, int64_t most_elements) {
  bool known = true;
  for (const Arg& arg : args) {
    arg.for_each_leaf([&](const Arg& leaf) {
      known = known && leaf.dim().is_static() && !leaf.block();
      if (!known || !leaf.value()) return;
      const Constant* operand = graph.constant_of(leaf.value());
      known =
          operand != nullptr && operand->numel() <= most_elements && is_computable(operand->dtype);
    });
  }
  return known;
}

}  // namespace

std::optional<Constant> evaluate_view(const Operator& op, const Args& args, const Type& result,
                                      const Constant& self) {
  const std::optional<Ints> sizes = static_sizes(result.shape);
  if (!sizes) return std::nullopt;
  if (op.name == "aten::view") return self.reshaped(*sizes);
  if (op.name == "aten::permute") {
    Ints axes;
    for (const Arg& axis : args[1].items()) axes.push_back(integer(axis));
    return self.permuted(axes);
  }
  if (op.name == "aten::slice.Tensor" && args[2].dim().is_static() && args[4].dim().is_static()) {
    const auto axis = static_cast<size_t>(integer(args[1]));
    return self.sliced(axis, integer(args[2]), (*sizes)[axis], integer(args[4]));
  }
  return std::nullopt;
}

std::optional<Constant> evaluate(const Operator& op, const Args& args, const Type& result,
                                 const Graph& graph, int64_t most_elements) {
  const std::optional<Ints> sizes = static_sizes(result.shape);
  const bool is_product = op.name == "aten::matmul";
  const bool reads_table = is_product || op.name == "aten::index_select";
  if (!sizes || !is_computable(result.dtype) || surely(product(result.shape) > most_elements) ||
      !is_known(args, graph, reads_table ? kMostLookedUpElements : most_elements) ||
      !is_foldable(op.name)) {
    return std::nullopt;
  }
  const Constant* self = graph.constant_of(args[0].value());
  if (self != nullptr && self->transforms.empty()) {
    if (std::optional<Constant> view = evaluate_view(op, args, result, *self)) return view;
  }
  constexpr int64_t kMostProducts = 16 * kMostLookedUpElements;
  if (is_product && (!is_floating(result.dtype) ||
                     surely(product(result.shape) * self->sizes.back() > kMostProducts))) {
    return std::nullopt;
  }
  KernelCall call{op.name, args, {}, result.dtype, *sizes, true};
  for (Arg& arg : call.args) {
    arg.replace_leaves([&](Arg& leaf) {
      if (!leaf.value()) return;
      call.operands.emplace_back(*graph.constant_of(leaf.value()));
      leaf = ValueId(call.operands.size() - 1);
    });
  }
  try {
    return (*reference_kernel(op.name))(call)[0].to_constant();
  } catch (const Error&) {
    return std::nullopt;  // The model may never get there.
  }
}

}  // namespace pt2c
