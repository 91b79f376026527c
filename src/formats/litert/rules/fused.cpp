#include "analysis/facts.h"
#include "base/text.h"
#include "formats/litert/rules/images.h"
#include "ir/builder.h"
#include "ops/quantized/affine.h"
#include "ops/quantized/stored_codes.h"

namespace pt2c::litert {
namespace {

/// The ranges of scales are those of XNNPACK, which the runtime hands these operators to.
Tensor arithmetic(const FusedCall& call) {
  const std::string_view builtin = call.op == "aten::add.Tensor"   ? "ADD"
                                   : call.op == "aten::sub.Tensor" ? "SUB"
                                                                   : "MUL";
  // The rule for a quantize takes a constant factor into the scale.
  if (const Arg& factor = calls::Binary{call.args}.right;
      builtin == "MUL" && call.quantizer && !call.is_clamped() && factor.value())
    return pt2c::call(kQuantize, call.quantizer->on(value_of(call.input()) * tensor_of(factor)));
  const Tensor a = operand_of(call, calls::Binary{call.args}.left);
  const Tensor b = operand_of(call, calls::Binary{call.args}.right);
  require(std::max(a.rank(), b.rank()) <= 4, "it has over 4 axes");
  Op op(builtin, {a, b});
  if (const std::optional<Quantizer> result = call.quantizer) {
    require(a.dtype() == result->dtype && b.dtype() == result->dtype,
            "its quantised operands differ in dtype");
    const auto [first, second] = std::pair(quantization_of(a).scale, quantization_of(b).scale);
    if (builtin == "MUL") {
      require_rescaling(first * second / result->scale,
                        a.dtype() == DType::Int8 ? 0x1p-16 : 0x1p-31, 0x1p8);
      op.since(first * second >= result->scale ? 3 : 1);
    } else {
      for (const double scale : {first, second})
        require_rescaling(scale / result->scale, 0x1p-10, 0x1p8);
      op.with("pot_scale_int16", false);
    }
  }
  return Ending(call).emit(op, result_types()[0].shape);
}

Tensor mean_of_codes(const FusedCall& call) {
  return mean_over(call, calls::Reduction{call.args}.axes);
}

/// What `x` is the first images of, if `on_one_image_at_least` made it.
MaybeTensor with_spare_image(Tensor x) {
  const std::optional<BuiltinNode> slice = producer_of(Builder::current().graph(), x.id());
  if (!slice || slice->name() != "STRIDED_SLICE" || x.rank() != 4 || x.size(0).is_static())
    return {};
  const Tensor all = tensor_of(slice->inputs()[0]);
  return same(all.shape(), resized(x, 0, max(x.size(0), 1))) ? MaybeTensor(all) : std::nullopt;
}

/// XNNPACK leaves the result of a kernel with windows shapeless if there is no image.
Tensor padded_to_one_image(Tensor x) {
  const Dim count = x.size(0);
  // Not by joining a tensor that may be empty, at which LiteRT crashes up to 2.1.0.
  const Tensor margins = vector_of({0, max(1 - count, 0), 0, 0, 0, 0, 0, 0});
  return Op("PAD", {x}, {reshape(margins, {4, 2})}).moving().shaped(resized(x, 0, max(count, 1)));
}

/// The next such call takes the spare image over, so that a network copies none in between.
Tensor on_one_image_at_least(const Tensors& operands) {
  Args args = current_arguments();
  Type type = result_types()[0];
  const Dim count = type.shape[0];
  for (const Tensor x : operands) {
    const MaybeTensor at_hand = with_spare_image(x);
    const Tensor images = at_hand ? *at_hand : padded_to_one_image(x);
    import_facts(facts_of(x), images);
    for (Arg& arg : args)
      arg.replace_leaves([&](Arg& leaf) { leaf = leaf == Arg(x) ? images : leaf; });
  }
  type.shape[0] = max(count, 1);
  return narrow(primitive(kFused, args, type), 0, 0, count);
}

constexpr FusedKernels kKernels{linear,          convolution,    max_pool,      average_pool,
                                resize_bilinear, resize_nearest, mean_of_codes, arithmetic};

Tensor lower_fused() {
  const FusedCall call = FusedCall::from(current_operator().name, current_arguments());
  const DType dtype = result_types()[0].dtype;
  const bool has_codes = call.quantizer || call.op == "aten::max_pool2d";
  require(has_codes || compute_type(dtype) == DType::Float32,
          "it computes neither in float32 nor on quantised values");
  const bool has_windows =
      is_one_of(call.op, "aten::convolution aten::max_pool2d aten::avg_pool2d");
  if (has_windows && call.input().value() && possibly(result_types()[0].shape[0] == 0))
    return on_one_image_at_least({tensor_of(call.input())});
  if (call.op == "aten::add.Tensor" && !call.quantizer) {
    const Tensors terms{value_of(calls::Binary{call.args}.left),
                        value_of(calls::Binary{call.args}.right)};
    if (same(terms[0].shape(), terms[1].shape()) && with_spare_image(terms[0]) &&
        with_spare_image(terms[1]) && call.input().value() &&
        calls::Binary{call.args}.right.value())
      return on_one_image_at_least(terms);
  }
  return cast(kKernels(call), dtype);
}

}  // namespace

Tensor mean_over(const FusedCall& call, const Ints& axes) {
  const Tensor codes = codes_of(inlined_call(kDequantize, call.input()));
  require(call.quantizer && !call.is_clamped() && call.quantizer->dtype == codes.dtype(),
          "it has a clamp, or two quantised dtypes");
  const Quantizer& result = call.quantizer.value();
  require_rescaling(quantization_of(codes).scale / result.scale, 0x1p-8, 0x1p8);
  const bool keeps_axes = std::ssize(result_types()[0].shape) == codes.rank();
  const Tensor y = Op("MEAN", {codes}, {vector_of(to_shape(axes))})
                       .with("keep_dims", keeps_axes)
                       .quantized(quantization_for(result), result.dtype)
                       .result();
  return requantized(y, result);
}

void add_fused_rules(RuleSet& rules) {
  for (const std::string_view op : {kFused, std::string_view("aten::linear")})
    rules.add(op, lower_fused).arity.reset();
}

}  // namespace pt2c::litert
