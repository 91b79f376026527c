// QuantizeLinear and DequantizeLinear, kept next to the operators that ONNX Runtime fuses them
// with.

#include "formats/onnx/rules/quantized.h"

#include <algorithm>

#include "base/text.h"
#include "ir/builder.h"
#include "ops/calls.h"
#include "ops/quantized/affine.h"

namespace pt2c::onnx {
namespace {

using Axis = std::optional<int64_t>;

bool is_code_dtype(DType dtype) {
  return is_integer(dtype) && info(dtype).bytes <= (target_opset() >= 21 ? 2 : 1);
}

/// ONNX Runtime's optimiser takes for granted that a scale is positive and finite.
bool may_be_scale(Tensor scale) {
  const auto elements = known_elements(scale);
  return !elements || std::all_of(elements->begin(), elements->end(), [](Element each) {
    return each.real > 0 && std::isfinite(each.real);
  });
}

bool is_all_zero(Tensor zero) {
  const auto elements = known_elements(zero);
  return elements && std::all_of(elements->begin(), elements->end(),
                                 [](Element each) { return each.real == 0; });
}

/// A scale or a zero point: one number, or a vector along the axis.
Tensor parameter(Tensor x, DType dtype, Axis axis) {
  return reshape(cast(x, dtype), axis ? Shape{x.numel()} : Shape{});
}

MaybeTensor quantize(Tensor x, Tensor scale, Tensor zero, Axis axis, int64_t low, int64_t high,
                     DType dtype) {
  if (!is_code_dtype(dtype) || !as_code(zero, dtype) || !may_be_scale(scale)) return {};
  const Tensor codes =
      Op("QuantizeLinear", {cast(x, DType::Float32), parameter(scale, DType::Float32, axis),
                            parameter(zero, dtype, axis)})
          .with("axis", axis)
          .result();
  if (low <= integer_min(dtype) && high >= integer_max(dtype)) return codes;
  // Clipping the codes, and not the values, leaves the operator before it fusable.
  return Op("Clip", {codes, cast(low, dtype), cast(high, dtype)}).result();
}

MaybeTensor dequantize_to(const Quantized& x, MaybeDType out_dtype) {
  const MaybeTensor values = out_dtype == DType::Float64 ? std::nullopt : dequantize(x);
  return values ? MaybeTensor(cast(*values, out_dtype)) : std::nullopt;
}

/// One scale for all the channels is given as for a whole tensor.
Axis channel_axis(Tensor x, Tensor scales, int64_t axis) {
  return scales.numel().is(1) ? Axis() : x.wrap(axis);
}

MaybeTensor quantize_tensor(Tensor x, Tensor scale, Tensor zero, int64_t low, int64_t high,
                            DType dtype) {
  return quantize(x, scale, zero, {}, low, high, dtype);
}

MaybeTensor quantize_channels(Tensor x, Tensor scales, Tensor zeros, int64_t axis, int64_t low,
                              int64_t high, DType dtype) {
  return quantize(x, scales, zeros, channel_axis(x, scales, axis), low, high, dtype);
}

MaybeTensor dequantize_tensor(Tensor codes, Tensor scale, Tensor zero, Dim /*low*/, Dim /*high*/,
                              DType /*dtype*/, MaybeDType out_dtype) {
  return dequantize_to({codes, scale, zero, {}}, out_dtype);
}

MaybeTensor dequantize_channels(Tensor codes, Tensor scales, MaybeTensor zeros, int64_t axis,
                                Dim /*low*/, Dim /*high*/, DType /*dtype*/, MaybeDType out_dtype) {
  if (!zeros) zeros = full(scales.shape(), 0, DType::Int64);
  return dequantize_to({codes, scales, *zeros, channel_axis(codes, scales, axis)}, out_dtype);
}

/// The node that gives `x`, if it has one of the space-separated `types`.
const Node* producer_among(std::string_view types, Tensor x) {
  const Node* node = Builder::current().graph().producer_of(x.id());
  return node != nullptr && is_one_of(node->op->base_name(), types) ? node : nullptr;
}

/// ONNX Runtime moves a DequantizeLinear past these.
const Node* rearrangement_of(Tensor x) {
  return producer_among(
      "onnx::MaxPool onnx::Reshape onnx::Slice onnx::Squeeze onnx::Transpose onnx::Unsqueeze", x);
}

/// ONNX Runtime folds the DequantizeLinear of constants away, where it fuses with nothing.
bool is_quantized_statically(Tensor x) {
  const std::optional<Quantized> form = quantized_form(x);
  return form && is_constant(form->scale) && !facts_of(x).is_fixed;
}

/// The product of the quantised values themselves, for an `x` whose scale is chosen at run time.
MaybeTensor integer_product(Tensor x, Tensor weight) {
  constexpr int64_t kLongestSum = 1 << 15;
  const Node* transposed = producer_among("onnx::Transpose", weight);
  const Tensor stored = transposed != nullptr ? Tensor(transposed->args[0].value()) : weight;
  const auto dequantized = [](Tensor y) {
    return producer_among("onnx::DequantizeLinear", y) != nullptr ? quantized_form(y)
                                                                  : std::nullopt;
  };
  const auto [a, b] = std::pair(dequantized(x), dequantized(stored));
  const int64_t columns = transposed != nullptr ? 0 : 1;
  if (!a || !b || a->axis || weight.rank() != 2 || b->axis.value_or(columns) != columns ||
      a->codes.dtype() != DType::UInt8 || info(b->codes.dtype()).bytes != 1 ||
      !surely(x.size(-1) <= kLongestSum)) {
    return {};
  }
  const Tensor matrix = transposed != nullptr ? transpose(b->codes, 0, 1) : b->codes;
  const Tensor sums = Op("MatMulInteger", {a->codes, matrix, a->zero, b->zero})
                          .shaped(resized(x, -1, weight.size(1)));
  return cast(sums, DType::Float32) * (a->scale * b->scale);
}

// ONNX Runtime fuses a product with a DequantizeLinear of its weight into MatMulNBits, which rounds
// the other factor to 8 bits. That must not happen to one that the model keeps in floating point,
// or has rounded in its own way.
MaybeTensor weight_only_matmul(Tensor x, Tensor weight) {
  if (!quantized_form(weight) || is_quantized_statically(x)) return {};
  if (const MaybeTensor y = integer_product(x, weight)) return y;
  return matmul(x, spelled_out(weight));
}

MaybeTensor weight_only_addmm(Tensor bias, Tensor x, Tensor weight, Scalar beta, Scalar alpha) {
  if (!quantized_form(weight) || is_quantized_statically(x)) return {};
  return call("aten::addmm", {bias, x, spelled_out(weight), beta, alpha});
}

/// ONNX Runtime would dequantise the weight at each call, and not take its fastest convolution.
MaybeTensor weight_only_convolution() {
  Args args = current_arguments();
  calls::Layer layer(args);
  if (!quantized_form(tensor_of(layer.weight)) || quantized_form(tensor_of(layer.input))) return {};
  layer.weight = spelled_out(tensor_of(layer.weight));
  return call(current_operator().name, std::move(args));
}

Tensor widen_codes(Tensor codes, DType dtype) {
  return Op("Cast", {codes}).with("to", dtype).yielding(dtype).like(codes);
}

}  // namespace

MaybeTensor as_code(Tensor zero, DType dtype) {
  if (const auto elements = known_elements(zero)) {
    const auto fits = [&](Element each) { return round_to(dtype, each).real == each.real; };
    if (!std::all_of(elements->begin(), elements->end(), fits)) return {};
    return Builder::current().literal({dtype, zero.shape()}, *elements);
  }
  if (const Args* widened = made_by("aten::_to_copy", zero)) {
    const Tensor source((*widened)[0].value());
    if (holds_every_value(zero.dtype(), source.dtype())) zero = source;
  }
  return holds_every_value(dtype, zero.dtype()) ? MaybeTensor(cast(zero, dtype)) : std::nullopt;
}

MaybeTensor dequantize(const Quantized& x) {
  const DType dtype = x.codes.dtype();
  // The int32 codes of a bias can have no other zero point than 0.
  const bool has_node = dtype == DType::Int32 ? is_all_zero(x.zero) : is_code_dtype(dtype);
  const MaybeTensor zero = has_node ? as_code(x.zero, dtype) : std::nullopt;
  if (!zero || !may_be_scale(x.scale)) return {};
  return Op("DequantizeLinear",
            {x.codes, parameter(x.scale, DType::Float32, x.axis), parameter(*zero, dtype, x.axis)})
      .with("axis", x.axis)
      .like(x.codes);
}

std::optional<Quantized> quantized_form(Tensor x) {
  while (const Node* moved = rearrangement_of(x)) x = Tensor(moved->args[0].value());
  const Node* node = producer_among("onnx::DequantizeLinear", x);
  if (node == nullptr) return {};
  const Args& args = node->args;
  return Quantized{Tensor(args[0].value()), Tensor(args[1].value()), Tensor(args[2].value()),
                   args.size() > 3 ? args[3].dim().static_value() : Axis()};
}

Tensor spelled_out(Tensor x) {
  const std::optional<Quantized> form = quantized_form(x);
  if (!form) return x;
  const auto lined_up = [&](Tensor y) {
    return form->axis ? along(y, *form->axis, form->codes.rank()) : y;
  };
  std::vector<std::pair<Node, Type>> moves;
  for (; const Node* moved = rearrangement_of(x); x = Tensor(moved->args[0].value()))
    moves.emplace_back(Node{moved->op, moved->args, moved->names}, x.type());
  Tensor values = values_of(form->codes, lined_up(form->scale), lined_up(form->zero), x.dtype());
  for (; !moves.empty(); moves.pop_back()) {
    auto& [node, type] = moves.back();
    node.args[0] = values;
    values = Builder::current().emit(std::move(node), {type})[0];
  }
  return values;
}

void add_quantized_rules(RuleSet& rules) {
  for (const std::string_view op : {kQuantize, kQuantizeBy}) rules.add(op, quantize_tensor);
  for (const std::string_view op : {kDequantize, kDequantizeBy}) rules.add(op, dequantize_tensor);
  rules.add(kQuantizeChannels, quantize_channels);
  rules.add(kDequantizeChannels, dequantize_channels);
  rules.add(kWidenCodes, widen_codes);
  rules.add("aten::matmul", weight_only_matmul).only({DType::Float32});
  rules.add("aten::convolution", weight_only_convolution).arity.reset();
  rules.add("aten::addmm", weight_only_addmm).only({DType::Float32});
}

}  // namespace pt2c::onnx
