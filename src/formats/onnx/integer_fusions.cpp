// Where ONNX Runtime would fuse a layer into an integer kernel that computes something else, the
// operand that misleads it is dequantised by plain arithmetic instead.

#include <algorithm>

#include "base/text.h"
#include "formats/onnx/integer_kernels.h"
#include "formats/onnx/rules/quantized.h"
#include "ir/builder.h"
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

/// The kernels take the scales for those of the output channels, whatever their axis.
bool has_scales_along(int64_t channel_axis, Tensor weight) {
  const Graph& graph = Builder::current().graph();
  const std::optional<int64_t> axis = quantized_form(weight).value().axis;
  if (!axis) return true;
  const Node* node = graph.producer_of(weight.id());
  for (; node->op->base_name() == "onnx::Transpose";
       node = graph.producer_of(node->args[0].value()))
    channel_axis = node->args[1].items()[channel_axis].dim().constant_term();
  return node->op->base_name() == "onnx::DequantizeLinear" && channel_axis == *axis;
}

/// The optimiser rounds a bias of floats to int32, at the scale of the products.
bool fits_accumulator(Tensor bias, Tensor x, const Quantized& weight) {
  const std::optional<Quantized> input = quantized_form(x);
  const std::optional<double> x_scale = input ? known_value(input->scale) : std::nullopt;
  if (!x_scale || quantized_form(bias)) return true;
  const auto values = known_elements(bias);
  const auto scales = known_elements(weight.scale);
  if (!values || !scales || values->empty() || scales->empty()) return false;
  for (size_t i = 0; i < std::max(values->size(), scales->size()); ++i) {
    const double step = *x_scale * (*scales)[i % scales->size()].real;
    if (!(std::fabs((*values)[i % values->size()].real) < 0x1p30 * step)) return false;
  }
  return true;
}

/// Calls the current operator again if one of these arguments has to be spelled out.
MaybeTensor layer(size_t x_at, size_t weight_at, size_t bias_at, int64_t channel_axis) {
  Args args = current_arguments();
  const Tensor x(args[x_at].value());
  const Tensor weight(args[weight_at].value());
  const MaybeTensor bias = args[bias_at].is_none() ? MaybeTensor() : tensor_of(args[bias_at]);
  const auto weight_codes = quantized_form(weight);
  const bool is_convolution = current_operator().name == "aten::convolution";
  // Between a DequantizeLinear and a QuantizeLinear, a float weight would be rounded to int8.
  if (!weight_codes || (is_convolution && !has_one_zero_point(*weight_codes)) ||
      (bias && !fits_accumulator(*bias, x, *weight_codes))) {
    args[x_at] = spelled_out(x);
  } else if (!has_scales_along(channel_axis, weight)) {
    args[weight_at] = spelled_out(weight);
  } else if (bias) {
    args[bias_at] = safe_bias(*bias, x, weight);
  }
  if (args == current_arguments()) return {};
  return call(current_operator().name, std::move(args));
}

MaybeTensor convolution() { return layer(0, 1, 2, current_arguments()[6].boolean() ? 1 : 0); }

// A product and the sum after it are merged into a Gemm first, and then fused as that.

MaybeTensor product(Tensor x, Tensor weight) {
  if (quantized_form(weight) && !has_scales_along(weight.rank() - 1, weight))
    return matmul(x, spelled_out(weight));
  if (const std::optional<Quantized> rows = quantized_form(x); rows && rows->axis)
    return matmul(spelled_out(x), weight);
  if (!quantized_form(x) || quantized_form(weight)) return {};
  return matmul(spelled_out(x), weight);
}

MaybeTensor sum_with_bias(Tensor a, Tensor b) {
  for (const auto& [y, bias] : {std::pair(a, b), std::pair(b, a)}) {
    const Args* factors = made_by("aten::matmul", y);
    if (factors == nullptr) continue;
    const auto [x, weight] = std::pair(tensor_of((*factors)[0]), tensor_of((*factors)[1]));
    if (const auto codes = quantized_form(weight);
        codes && is_constant(bias) && !fits_accumulator(bias, x, *codes))
      return matmul(spelled_out(x), spelled_out(weight)) + bias;
    const Tensor safe = safe_bias(bias, x, weight);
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
  rules.add("aten::convolution", convolution).arity.reset();
  rules.add("aten::linear", [] { return layer(0, 1, 2, 0); }).arity.reset();
  rules.add("aten::addmm", [] { return layer(1, 2, 0, 1); }).arity.reset();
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
