#include <unordered_map>

#include "analysis/facts.h"
#include "base/text.h"
#include "formats/litert/rules/images.h"
#include "ops/quantized/affine.h"
#include "ops/quantized/stored_codes.h"

namespace pt2c::litert {
namespace {

/// The ranges of scales are those of XNNPACK, which the runtime hands these operators to.
Tensor arithmetic(std::string_view builtin, const FusedCall& call) {
  const auto operand = [&](size_t i) {
    return call.quantizer ? codes_of(inlined_call(kDequantize, call.args[i]))
                          : value_of(call.args[i]);
  };
  const Tensor a = operand(0);
  const Tensor b = operand(1);
  require(std::max(a.rank(), b.rank()) <= 4, "it has over 4 axes");
  const Ending ending(call);
  Op op(builtin, {a, b});
  op.with({ending.activation()});
  if (const std::optional<Quantizer> result = call.quantizer) {
    require(a.dtype() == result->dtype && b.dtype() == result->dtype, "its codes differ in width");
    const auto [first, second] = std::pair(quantization_of(a).scale, quantization_of(b).scale);
    if (builtin == "MUL") {
      require_rescaling(first * second / result->scale,
                        a.dtype() == DType::Int8 ? 0x1p-16 : 0x1p-31, 0x1p8);
      op.since(first * second >= result->scale ? 3 : 1);
    } else {
      for (const double scale : {first, second})
        require_rescaling(scale / result->scale, 0x1p-10, 0x1p8);
      constexpr bool kScalesArePowersOfTwo = false;
      op.with({ending.activation(), kScalesArePowersOfTwo});
    }
  }
  return ending.emit(op, result_types()[0].shape);
}

Tensor mean_of_codes(const FusedCall& call) {
  Ints axes;
  for (const Arg& axis : call.args[1].items()) axes.push_back(axis.dim().constant_term());
  return mean_over(call, axes);
}

/// XNNPACK leaves the result of a kernel with windows shapeless if there is no image.
Tensor on_one_image_at_least(Tensor x) {
  const Dim count = x.size(0);
  // Not by joining a tensor that may be empty, at which LiteRT crashes up to 2.1.0.
  const Tensor margins = vector_of({0, max(1 - count, 0), 0, 0, 0, 0, 0, 0});
  const Tensor images =
      Op("PAD", {x}, {reshape(margins, {4, 2})}).moving().shaped(resized(x, 0, max(count, 1)));
  import_facts(facts_of(x), images);
  Args args = current_arguments();
  for (Arg& arg : args)
    arg.replace_leaves([&](Arg& leaf) { leaf = leaf == Arg(x) ? images : leaf; });
  Type type = result_types()[0];
  type.shape[0] = images.size(0);
  return narrow(primitive(kFused, args, type), 0, 0, count);
}

Tensor lower_fused() {
  using Kernel = Tensor (*)(const FusedCall&);
  static const std::unordered_map<std::string_view, Kernel> kKernels{
      {"aten::linear", linear},
      {"aten::convolution", convolution},
      {"aten::max_pool2d", max_pool},
      {"aten::avg_pool2d", average_pool},
      {"aten::upsample_bilinear2d.vec", resize_bilinear},
      {"aten::upsample_nearest2d.vec", resize_nearest},
      {"aten::mean.dim", mean_of_codes},
      {"aten::add.Tensor", [](const FusedCall& call) { return arithmetic("ADD", call); }},
      {"aten::sub.Tensor", [](const FusedCall& call) { return arithmetic("SUB", call); }},
      {"aten::mul.Tensor", [](const FusedCall& call) { return arithmetic("MUL", call); }}};
  const FusedCall call = FusedCall::from(current_operator().name, current_arguments());
  const DType dtype = result_types()[0].dtype;
  const bool has_codes = call.quantizer || call.op == "aten::max_pool2d";
  require(has_codes || compute_type(dtype) == DType::Float32,
          "it computes neither in float32 nor on codes");
  const bool has_windows =
      is_one_of(call.op, "aten::convolution aten::max_pool2d aten::avg_pool2d");
  if (has_windows && call.args[0].value() && possibly(result_types()[0].shape[0] == 0))
    return on_one_image_at_least(tensor_of(call.args[0]));
  return cast(kKernels.at(call.op)(call), dtype);
}

}  // namespace

Tensor mean_over(const FusedCall& call, const Ints& axes) {
  const Tensor codes = codes_of(inlined_call(kDequantize, call.args[0]));
  require(call.quantizer && !call.is_clamped() && call.quantizer->dtype == codes.dtype(),
          "it has a clamp, or codes of two widths");
  const Quantizer& result = call.quantizer.value();
  require_rescaling(quantization_of(codes).scale / result.scale, 0x1p-8, 0x1p8);
  const bool keeps_axes = std::ssize(result_types()[0].shape) == codes.rank();
  const Tensor y = Op("MEAN", {codes}, {vector_of(to_shape(axes))})
                       .with({keeps_axes})
                       .quantized(quantization_for(result), result.dtype)
                       .result();
  return requantized(y, result);
}

void add_fused_rules(RuleSet& rules) {
  for (const std::string_view op : {kFused, std::string_view("aten::linear")})
    rules.add(op, lower_fused).arity.reset();
}

}  // namespace pt2c::litert
