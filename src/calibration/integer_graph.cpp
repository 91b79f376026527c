#include "calibration/integer_graph.h"

#include <algorithm>

#include "ir/builder.h"
#include "ops/ops.h"
#include "ops/quantized/affine.h"
#include "ops/quantized/grouped.h"
#include "passes/rounded_operands.h"

namespace pt2c {
namespace {

Tensor stored(const Array& x) { return Builder::current().constant(x.to_constant()); }

Tensor by_channel(Tensor codes, std::span<const float> scales, int64_t axis, int64_t largest) {
  const Ints sizes{std::ssize(scales)};
  return call(kDequantizeChannels, {codes, stored(Array::of(scales, sizes)),
                                    stored(Array::filled(DType::Int64, sizes, {})), axis, -largest,
                                    largest, codes.dtype()});
}

/// In units of the products, to which a kernel adds it. With int16 those would be too small.
Tensor bias_of(const IntegerLayer& layer, const Quantizer& input) {
  const Array bias = Array::of(layer.bias, {std::ssize(layer.bias)});
  if (input.dtype != DType::Int8) return stored(bias);
  std::vector<float> steps;
  const Array codes(DType::Int32, bias.sizes());
  for (int64_t i = 0; i < bias.numel(); ++i) {
    steps.push_back(layer.scales[i] * static_cast<float>(input.scale));
    const double code = std::clamp(double{layer.bias[i]} / steps[i], -0x1p30, 0x1p30);
    codes.set(i, Element::of_integer(std::llround(code)));
  }
  return by_channel(stored(codes), steps, 0, INT32_MAX);
}

Tensor codes_of(Tensor x, const Quantizer& quantizer) {
  if (is_constant(x)) {
    const Array values(constant_of(x));
    const Array codes(quantizer.dtype, values.sizes());
    for (int64_t i = 0; i < codes.numel(); ++i)
      codes.set(i, Element::of_integer(quantizer.code_of(values.floats()[i])));
    return constant_like(x, codes.to_constant());
  }
  const Args* cast = made_by("aten::_to_copy", x);
  if (cast != nullptr && tensor_of((*cast)[0]).dtype() == DType::UInt8)
    x = call(kDequantize, Quantizer{1, 0, 0, UINT8_MAX, DType::UInt8}.on((*cast)[0]));
  return call(kQuantize, quantizer.on(x));
}

}  // namespace

Lowered with_integers(const Program& program, const Quantizers& quantizers,
                      const std::map<const Node*, IntegerLayer>& layers, const Target& canonical) {
  RoundedOperands operands(program.graph);
  const auto replace = [&](const Node& node, Args args) -> std::optional<Tensors> {
    if (node.op->name == kObserve) {
      const Quantizer& quantizer = quantizers.at(node.results[0].index);
      operands.require_numbers(node, tensor_of(args[0]));
      return call_many(kDequantize, quantizer.on(codes_of(tensor_of(args[0]), quantizer)));
    }
    const auto found = layers.find(&node);
    if (found == layers.end()) {
      operands.pass_on(node, args);
      return std::nullopt;
    }
    const IntegerLayer& layer = found->second;
    calls::Layer given(args);
    given.weight = by_channel(constant_like(tensor_of(given.weight), layer.codes), layer.scales,
                              layer.axis, layer.largest);
    if (!layer.bias.empty()) given.bias = bias_of(layer, quantizers.at(node.args[0].value().index));
    return primitive_many(node.op->name, args, {program.graph.type_of(node.results[0])});
  };
  return rewrite(program, canonical, {.node = replace, .after = [&] { operands.add_checks(); }});
}

}  // namespace pt2c
