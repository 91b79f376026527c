#include "formats/onnx/user_node.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "formats/onnx/op.h"
#include "formats/onnx/opset.h"
#include "ir/builder.h"

namespace pt2c::onnx {
namespace {

bool is_word(std::string_view text, std::string_view also) {
  return !text.empty() && std::all_of(text.begin(), text.end(), [&](unsigned char c) {
    return std::isalnum(c) != 0 || also.find(static_cast<char>(c)) != std::string_view::npos;
  });
}

std::pair<std::string_view, std::string_view> domain_and_type(std::string_view op) {
  if (!contains(op, "::")) return {"ai.onnx", op};
  return {before(op, "::"), after(op, "::")};
}

void require_constant(std::string_view name, const Arg& attribute) {
  attribute.for_each_leaf([&](const Arg& leaf) {
    const std::string what = fmt::format("the attribute `{}`", name);
    fixed(leaf.dim(), what);
    require(!leaf.value() && !leaf.block(), what + " must be a constant");
    require(!leaf.is(Arg::Kind::Complex) && !leaf.is_none() &&
                (!leaf.is(Arg::Kind::DType) || element_type(leaf.dtype()) != 0),
            fmt::format("{} cannot be {} in ONNX", what, to_string(leaf)));
  });
}

/// A variadic input is the last, and takes all that are left.
Args grouped_inputs(std::string_view type, Args inputs) {
  const Operator* op = find_operator(type, target_opset());
  for (size_t i = 0; op != nullptr && i < std::min(inputs.size(), op->signature.parameters.size());
       ++i) {
    const Parameter& parameter = op->signature.parameters[i];
    if (!parameter.is_list || parameter.is_keyword_only) continue;
    inputs[i] = Args(inputs.begin() + static_cast<ptrdiff_t>(i), inputs.end());
    inputs.resize(i + 1);
  }
  return inputs;
}

Tensors emit_standard(std::string_view type, const UserNode& node, const Types& outputs) {
  require(find_operator(type, kLastOpset) != nullptr || has_operator(type),
          fmt::format("ONNX Runtime has no standard operator {}", type));
  Op op(type, grouped_inputs(type, node.inputs));
  for (const auto& [name, value] : node.attributes) op.with(name, value);
  std::vector<Shape> shapes;
  for (const Type& output : outputs) shapes.push_back(output.shape);
  return op.yielding(outputs[0].dtype).outputs(shapes);
}

}  // namespace

bool is_node_name(std::string_view op) {
  const auto [domain, type] = domain_and_type(op);
  return is_word(domain, "_.-") && is_word(type, "_") && !is_one_of(domain, "aten pt2c");
}

Tensors emit(const UserNode& node, const Types& outputs) {
  require(is_node_name(node.op), fmt::format("`{}` is no name for an ONNX operator", node.op));
  require(!outputs.empty(), "an ONNX node must have an output");
  for (const auto& [name, value] : node.attributes) require_constant(name, value);
  const auto [domain, type] = domain_and_type(node.op);
  if (is_one_of(domain, "onnx ai.onnx")) return emit_standard(type, node, outputs);

  // The suffix, which is not written, keeps it apart from a PyTorch operator of the same name.
  Builder& builder = Builder::current();
  Node custom{&builder.context().operator_named(fmt::format("{}.custom", node.op)), node.inputs};
  while (!custom.args.empty() && custom.args.back().is_none()) custom.args.pop_back();
  custom.names.resize(custom.args.size());
  for (const auto& [name, value] : node.attributes) {
    custom.names.push_back(name);
    custom.args.push_back(value);
  }
  // For all that pt2c knows, it is random.
  return builder.emit_unshared(std::move(custom), outputs);
}

}  // namespace pt2c::onnx
