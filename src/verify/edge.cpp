#include "verify/edge.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "verify/aten.h"
#include "verify/codes.h"

namespace pt2c {
namespace {

constexpr std::string_view kExemptFromCore =
    "aten::mkldnn_rnn_layer aten::_upsample_bicubic2d_aa aten::_upsample_bilinear2d_aa "
    "aten::quantize_per_tensor aten::dequantize.self aten::max aten::min aten::full_like";
/// These stay ATen operators in an Edge program, and take a tensor of any dtype.
constexpr std::string_view kExemptFromRows =
    "aten::_assert_async.msg aten::sym_size.int aten::sym_stride.int aten::sym_numel "
    "aten::_local_scalar_dense";
constexpr std::string_view kTorchFunctions =
    "torch.sym_int torch.sym_float torch.sym_ite torch.sym_max torch.sym_min torch.sym_not";

/// The operator that Edge has in place of one that takes a memory format; empty for the others.
std::string_view dim_order_form_of(std::string_view op) {
  if (op == "aten::_to_copy") return "dim_order_ops::_to_dim_order_copy";
  if (op == "aten::clone") return "dim_order_ops::_clone_dim_order";
  return op == "aten::empty.memory_format" ? "dim_order_ops::_empty_dim_order" : "";
}

std::optional<Finding> dim_order_violation(const Node& node) {
  const Args& order = node.arg("dim_order").items();
  bool is_identity = true;
  for (size_t i = 0; i < order.size(); ++i) {
    is_identity = is_identity && order[i].dim().is(static_cast<int64_t>(i));
  }
  if (is_identity || order == Args{0, 2, 3, 1}) return {};
  return Finding{
      kBadDimOrder,
      fmt::format("{} cannot take the dim order {}", node.op->name, to_string(Arg(order))),
      node.origin,
      {},
      "use the contiguous order, or [0, 2, 3, 1] for channels last"};
}

std::optional<Finding> extremum_violation(const Node& node, const Graph& graph) {
  const auto is_int = [&](const Arg& arg) {
    return arg.value() ? is_integer(graph.dtype_of(arg.value())) : arg.is(Arg::Kind::Int);
  };
  if (std::all_of(node.args.begin(), node.args.end(), is_int)) return {};
  return Finding{kNoEdgeRow,
                 fmt::format("{} takes only ints in Edge", node.op->name),
                 node.origin,
                 {},
                 "compare tensors instead, with torch.maximum or torch.minimum"};
}

std::string advice_for(const EdgeMisfit& misfit, const Node& node, const Graph& graph) {
  std::vector<std::string> steps;
  for (const auto [index, dtype] : misfit.arguments) {
    const Arg& arg = node.args[index];
    const std::string_view name = node.op->signature.parameters[index].name;
    const bool is_scalar = arg.is_number() || (arg.value() && graph.is_number(arg.value()));
    steps.push_back(is_scalar
                        ? fmt::format("make `{}` a tensor of {}", name, to_string(dtype))
                        : fmt::format("cast `{}` with .to(torch.{})", name, to_string(dtype)));
  }
  for (const auto [index, dtype] : misfit.results) {
    const bool is_alone = node.op->signature.results.size() == 1;
    steps.push_back(fmt::format("take {} as {}",
                                is_alone ? "the result" : fmt::format("result {}", index),
                                to_string(dtype)));
  }
  return join(steps, ", and ");
}

std::optional<Finding> row_violation(const Node& node, const Graph& graph) {
  std::vector<std::optional<DType>> results;
  results.reserve(node.results.size());
  for (const ValueId result : node.results) {
    results.push_back(result ? std::optional(graph.dtype_of(result)) : std::nullopt);
  }
  const std::optional<EdgeMisfit> misfit = edge_misfit(*node.op, node.args, results, graph);
  if (!misfit) return {};
  return Finding{kNoEdgeRow,
                 fmt::format("{} fits no Edge dtype row: {}", node.op->name, misfit->reason),
                 node.origin,
                 {"the nearest row is " + misfit->nearest_row},
                 advice_for(*misfit, node, graph)};
}

}  // namespace

std::optional<Finding> edge_operator_violation(const Node& node) {
  const Operator& op = *node.op;
  if (op.name == "memory.alloc") return {};
  if (op.is_builtin() && op.name.starts_with("torch.") && !is_one_of(op.name, kTorchFunctions)) {
    return Finding{kForbiddenFunction,
                   fmt::format("{} is a Python function that Edge does not have", op.name),
                   node.origin,
                   {},
                   "express it with PyTorch's operators, or compute it outside the model"};
  }
  if (const std::string_view form = dim_order_form_of(op.name); !form.empty()) {
    return Finding{kBadDimOrder,
                   fmt::format("{} takes a memory format, and Edge has dim orders", op.name),
                   node.origin,
                   {},
                   fmt::format("`executorch.exir.to_edge` replaces it with {}", form)};
  }
  const bool is_exempt = op.domain() != "aten" || is_one_of(op.name, kExemptFromCore);
  return is_exempt ? aten_violation(node) : core_violation(node);
}

std::optional<Finding> edge_argument_violation(const Node& node, const Graph& graph) {
  const Operator& op = *node.op;
  if (is_one_of(op.name, "torch.sym_max torch.sym_min")) return extremum_violation(node, graph);
  if (!op.has_schema() || is_one_of(op.name, kExemptFromRows)) return {};
  if (op.domain() == "dim_order_ops") {
    if (std::optional<Finding> finding = dim_order_violation(node)) return finding;
  }
  return row_violation(node, graph);
}

}  // namespace pt2c
