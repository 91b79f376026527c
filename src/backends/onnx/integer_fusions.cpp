// Where ONNX Runtime would fuse a layer into an integer kernel that computes something else, the
// operand that misleads it is dequantised by plain arithmetic instead.

#include <algorithm>

#include "backends/onnx/integer_kernels.h"
#include "backends/onnx/rules/quantized.h"
#include "base/text.h"
#include "ops/quantized/affine.h"
#include "schema/operator.h"

namespace pt2c::onnx {
namespace {

/// The kernel adds the codes of the bias to the products of codes, and ignores its scale.
bool has_scale_of_products(const Quantized& bias, const Quantized& x, const Quantized& weight) {
  constexpr double kRounding = 1e-6;
  const std::optional<double> x_scale = known_value(x.scale);
  const auto weight_scales = known_elements(weight.scale);
  const auto scales = known_elements(bias.scale);
  if (!x_scale || !weight_scales || !scales || weight_scales->empty() || scales->empty())
    return false;
  for (size_t i = 0; i < std::max(scales->size(), weight_scales->size()); ++i) {
    const double wanted = *x_scale * (*weight_scales)[i % weight_scales->size()].real;
    if (std::fabs((*scales)[i % scales->size()].real - wanted) > kRounding * wanted) return false;
  }
  return true;
}

Tensor safe_bias(Tensor bias, Tensor x, Tensor weight) {
  const auto codes = quantized_form(bias);
  const auto x_codes = quantized_form(x);
  const auto weight_codes = quantized_form(weight);
  if (!codes || codes->codes.dtype() != DType::Int32 || !x_codes || !weight_codes) return bias;
  return has_scale_of_products(*codes, *x_codes, *weight_codes) ? bias : spelled_out(bias);
}

/// QLinearConv fails on zero points that differ between channels.
bool has_one_zero_point(const Quantized& weight) {
  const auto zeros = known_elements(weight.zero);
  if (!zeros) return !weight.axis;
  return std::all_of(zeros->begin(), zeros->end(),
                     [&](Element each) { return each.integer == zeros->front().integer; });
}

/// Calls the current operator again if one of these arguments has to be spelled out.
MaybeTensor layer(size_t x_at, size_t weight_at, size_t bias_at) {
  Args args = current_arguments();
  const Tensor x(args[x_at].value());
  const Tensor weight(args[weight_at].value());
  const auto weight_codes = quantized_form(weight);
  const bool is_convolution = current_operator().name == "aten::convolution";
  // Between a DequantizeLinear and a QuantizeLinear, a float weight would be rounded to int8.
  if (!weight_codes || (is_convolution && !has_one_zero_point(*weight_codes))) {
    args[x_at] = spelled_out(x);
  } else if (!args[bias_at].is_none()) {
    args[bias_at] = safe_bias(Tensor(args[bias_at].value()), x, weight);
  }
  if (args == current_arguments()) return {};
  return call(current_operator().name, std::move(args));
}

// A product and the sum after it are merged into a Gemm first, and then fused as that.

MaybeTensor product(Tensor x, Tensor weight) {
  if (!quantized_form(x) || quantized_form(weight)) return {};
  return matmul(spelled_out(x), weight);
}

MaybeTensor sum_with_bias(Tensor a, Tensor b) {
  for (const auto& [y, bias] : {std::pair(a, b), std::pair(b, a)}) {
    const Args* factors = made_by("aten::matmul", y);
    if (factors == nullptr) continue;
    const Tensor safe =
        safe_bias(bias, Tensor((*factors)[0].value()), Tensor((*factors)[1].value()));
    if (!safe.is(bias)) return y + safe;
  }
  return {};
}

/// Two quantisations in a row would be merged into one, which rounds as neither does.
MaybeTensor requantize() {
  Args args = current_arguments();
  const Tensor x(args[0].value());
  const std::optional<Quantized> earlier = quantized_form(x);
  if (!earlier || earlier->codes.dtype() != args.back().dtype()) return {};
  const auto is_kept = [](Tensor old, const Arg& given) {
    return known_value(old) == known_value(cast(tensor_of(given), old.dtype()));
  };
  if (is_kept(earlier->scale, args[1]) && is_kept(earlier->zero, args[2])) return {};
  args[0] = spelled_out(x);
  return call(current_operator().name, std::move(args));
}

void add_rules(RuleSet& rules) {
  rules.add("aten::convolution", [] { return layer(0, 1, 2); }).arity.reset();
  rules.add("aten::linear", [] { return layer(0, 1, 2); }).arity.reset();
  rules.add("aten::addmm", [] { return layer(1, 2, 0); }).arity.reset();
  for (const std::string_view op : {kQuantize, kQuantizeBy, kQuantizeChannels})
    rules.add(op, requantize).arity.reset();
  rules.add("aten::matmul", product);
  rules.add("aten::add.Tensor", sum_with_bias);
}

}  // namespace

bool quantizes_activations(const Graph& graph) {
  bool found = false;
  graph.for_each_node([&](const Node& node) {
    if (found || node.args.empty() || !contains(node.op->name, "quant")) return;
    found = graph.constant_of(node.args[0].value()) == nullptr;
  });
  return found;
}

const RuleSet& integer_fusion_rules() {
  static const RuleSet kRules({add_rules});
  return kRules;
}

}  // namespace pt2c::onnx
