// Quantize and dequantize, and the functions between them that have a kernel on codes.

#include <algorithm>
#include <array>

#include "formats/litert/rules/codes.h"
#include "lowering/dispatcher.h"
#include "ops/quantized/affine.h"
#include "ops/quantized/stored_codes.h"

namespace pt2c::litert {
namespace {

/// What a kernel on codes makes of its arguments, whose first is the float operand.
using Kernel = Tensor (*)(const Args& args, const Quantizer& result);

Tensor codes_behind(const Arg& operand) {
  const Args* dequantize = made_by(kDequantize, tensor_of(operand));
  return codes_of(dequantize != nullptr ? std::optional(*dequantize) : std::nullopt);
}

/// For a kernel that takes any scales.
Tensor rescaling(Op op, const Quantizer& result) {
  return requantized(op.quantized(quantization_for(result), result.dtype).result(), result);
}

Tensor int8_codes(const Args& args, const Quantizer& result) {
  const Tensor codes = codes_behind(args[0]);
  require(codes.dtype() == DType::Int8 && result.dtype == DType::Int8,
          "it is not quantised to int8");
  return codes;
}

/// The same values.
Tensor in_16_bits(Tensor codes) {
  if (codes.dtype() == DType::Int16) return codes;
  return requantized(codes,
                     {quantization_of(codes).scale / 128, 0, INT16_MIN, INT16_MAX, DType::Int16});
}

/// The kernel fixes its result's quantisation at `narrow`. Where that is coarser than the wanted
/// one, it runs in 16 bits.
Tensor squashed(std::string_view builtin, Quantization narrow, const Args& args,
                const Quantizer& result) {
  const Tensor codes = codes_behind(args[0]);
  if (codes.dtype() == DType::Int8 && result.scale >= 0.99 * narrow.scale)
    return requantized(Op(builtin, {codes}).quantized(narrow, DType::Int8).result(), result);
  require(result.scale >= 0x1p-12, "its result has finer steps than the kernel");
  return requantized(Op(builtin, {in_16_bits(codes)}).quantized({0x1p-15}, DType::Int16).result(),
                     result);
}

Tensor softmax(const Args& args, const Quantizer& result) {
  const int64_t axis = calls::AlongAxis(args).axis.dim().constant_term();
  const Tensor rows = move_axis(int8_codes(args, result), axis, -1);
  require(rows.rank() > 0 && rows.rank() <= 4, "it has no axis, or over 4");
  require(result.scale >= 0x1p-14, "its result has finer steps than the kernel");
  const bool is_fine = result.scale < 0.99 * 0x1p-8;
  Op op("SOFTMAX", {is_fine ? in_16_bits(rows) : rows});
  is_fine ? op.quantized({0x1p-15}, DType::Int16) : op.quantized({0x1p-8, INT8_MIN}, DType::Int8);
  return move_axis(requantized(op.with("beta", 1.0).like(rows), result), -1, axis);
}

Tensor clamped(const Arg& operand, double low, double high, Quantizer result) {
  require(low <= high, "its bounds cross");
  std::tie(result.low, result.high) = std::pair(result.code_of(low), result.code_of(high));
  return requantized(codes_behind(operand), result);
}

Tensor clamp_codes(const Args& args, const Quantizer& result) {
  const auto bound = [](const Arg& arg, double absent) {
    return arg.is_none() ? absent : fixed_value(tensor_of(arg), "a bound");
  };
  const calls::Clamp clamp{args};
  return clamped(clamp.input, bound(clamp.low, -INFINITY), bound(clamp.high, INFINITY), result);
}

Tensor join(const Args& args, const Quantizer& result) {
  const calls::AlongAxis joined(args);
  Tensors parts;
  for (const Arg& part : joined.input.items())
    parts.push_back(requantized(codes_behind(part), result));
  return cat(parts, joined.axis.dim().constant_term());
}

Tensor pad(const Args& args, const Quantizer& result) {
  const calls::Pad given{args};
  const int64_t filler = result.code_of(fixed_value(tensor_of(given.filler), "its filler"));
  return call("aten::constant_pad_nd",
              {requantized(codes_behind(given.input), result), given.amounts, filler});
}

Tensor prelu(const Args& args, const Quantizer& result) {
  const Tensor codes = int8_codes(args, result);
  const Tensor slopes = int8_codes({calls::Binary{args}.right}, result);
  require(codes.rank() <= 4 && slopes.rank() > 0, "it has over 4 axes, or its slope has none");
  return rescaling(Op("PRELU", {codes, slopes}), result);
}

Tensor product(const Args& args, const Quantizer& result) {
  const Tensor a = int8_codes(args, result);
  const Tensor b = int8_codes({calls::Binary{args}.right}, result);
  require(std::max(a.rank(), b.rank()) <= 5, "it has over 5 axes");
  return rescaling(Op("BATCH_MATMUL", {a, b}), result);
}

/// Whether at least one multiple of `ratio` in 16 ends in a half.
bool has_many_ties(double ratio) {
  return std::ranges::any_of(std::array{1, 2, 4, 8}, [&](int multiple) {
    return std::fabs(std::fmod(ratio * multiple, 1) - 0.5) < 1e-5;
  });
}

/// A positive factor only changes the scale.
Tensor scaled(const Args& args, const Quantizer& result) {
  const double factor = fixed_value(tensor_of(calls::Binary{args}.right), "its factor");
  const Tensor codes = int8_codes(args, result);
  require(same(codes.shape(), result_types()[0].shape), "its factor adds axes");
  Quantizer same_values = result;
  same_values.scale /= factor;
  require(is_for_device() || !has_many_ties(quantization_of(codes).scale / same_values.scale),
          "many of its results lie halfway between two steps, where integers round otherwise");
  return as_quantized(requantized(codes, same_values), quantization_for(result));
}

Tensor total(const Args& args, const Quantizer& result) {
  const calls::Reduction sum{args};
  const Tensor codes = int8_codes(args, result);
  require(codes.rank() <= 4 && surely(reduced_count(codes, sum.axes) <= 1 << 16) &&
              static_sizes(codes.shape()),
          "it has too many axes or terms");
  require_rescaling(quantization_of(codes).scale / result.scale, 0x1p-8, 0x1p8);
  return rescaling(Op("SUM", {codes}, {vector_of(to_shape(sum.axes))})
                       .with("keep_dims", sum.keeps_axes)
                       .since(2),
                   result);
}

constexpr std::pair<std::string_view, Kernel> kKernels[] = {
    {"aten::mul.Tensor", scaled},
    {"aten::sum.dim_IntList", total},
    {"aten::sigmoid",
     [](const Args& args, const Quantizer& result) {
       return squashed("LOGISTIC", {0x1p-8, INT8_MIN}, args, result);
     }},
    {"aten::tanh",
     [](const Args& args, const Quantizer& result) {
       return squashed("TANH", {0x1p-7}, args, result);
     }},
    {"aten::relu", [](const Args& args,
                      const Quantizer& result) { return clamped(args[0], 0, INFINITY, result); }},
    {"aten::hardswish",
     [](const Args& args, const Quantizer& result) {
       const Tensor codes = int8_codes(args, result);
       require_rescaling(quantization_of(codes).scale / result.scale, 0x1p-8, 0x1p2);
       return rescaling(Op("HARD_SWISH", {codes}), result);
     }},
    {"aten::gelu",
     [](const Args& args, const Quantizer& result) {
       return rescaling(
           Op("GELU", {int8_codes(args, result)}).with("approximate", args.back().text() == "tanh"),
           result);
     }},
    {"aten::leaky_relu",
     [](const Args& args, const Quantizer& result) {
       return rescaling(Op("LEAKY_RELU", {int8_codes(args, result)})
                            .with("alpha", fixed_value(tensor_of(args.back()), "its slope")),
                        result);
     }},
    {"aten::clamp", clamp_codes},
    {"aten::hardtanh", clamp_codes},
    {"aten::_softmax", softmax},
    {"aten::_prelu_kernel", prelu},
    {"aten::matmul", product},
    {"aten::cat", join},
    {"aten::constant_pad_nd", pad},
};

Quantizer quantizer_of_call() {
  const Args& args = current_arguments();
  require(!args[1].value() && !args[2].value(), "its scale is computed at run time");
  return Quantizer::from(args);
}

/// Only QUANTIZE takes uint8, such as the pixels of an image.
Tensor signed_codes(const Args& dequantize) {
  Quantizer from = Quantizer::from(dequantize);
  from.dtype = DType::Int8;
  from.zero += INT8_MIN;
  const Quantization moved = quantization_for(from);
  const Tensor codes = as_quantized(tensor_of(dequantize[0]), {moved.scale, moved.zero - INT8_MIN});
  return Op("QUANTIZE", {codes}).quantized(moved, DType::Int8).like(codes);
}

void blame_since(size_t first_node, const Origin* origin) {
  Graph& graph = Builder::current().graph();
  for (size_t i = first_node; i < graph.node_count(); ++i) graph[NodeId(i)].origin = origin;
}

/// What computed the floats is swept away, unless something else reads them.
MaybeTensor on_codes() {
  const Tensor x = tensor_of(current_arguments()[0]);
  const Quantizer result = quantizer_of_call();
  if (const Args* dequantize = made_by(kDequantize, x)) {
    const bool is_unsigned = tensor_of((*dequantize)[0]).dtype() == DType::UInt8;
    return requantized(is_unsigned ? signed_codes(*dequantize) : codes_behind(x), result);
  }
  const size_t first_new = Builder::current().graph().node_count();
  for (const auto& [op, kernel] : kKernels) {
    const Args* args = made_by(op, x);
    if (args == nullptr) continue;
    const Tensor codes = kernel(*args, result);
    blame_since(first_new, Dispatcher::current().producer_of(x)->origin);
    return codes;
  }
  return {};
}

Tensor quantize() {
  const Tensor x = tensor_of(current_arguments()[0]);
  const Quantizer result = quantizer_of_call();
  require(!is_constant(x), "its operand is constant");
  return rescaling(Op("QUANTIZE", {x}).since(result.dtype == DType::Int16 ? 2 : 1), result);
}

Tensor dequantize() {
  quantizer_of_call();
  const Tensor y =
      Op("DEQUANTIZE", {codes_of(current_arguments())}).yielding(DType::Float32).result();
  return cast(y, result_types()[0].dtype);
}

}  // namespace

void add_quantized_rules(RuleSet& rules) {
  rules.add(kQuantize, on_codes).arity.reset();
  rules.add(kQuantize, quantize).only({DType::Float32}).arity.reset();
  rules.add(kDequantize, dequantize).arity.reset();
}

}  // namespace pt2c::litert
