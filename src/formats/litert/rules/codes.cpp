#include "formats/litert/rules/codes.h"

#include <algorithm>

#include "ops/quantized/affine.h"
#include "ops/quantized/stored_codes.h"

namespace pt2c::litert {
namespace {

/// By their numbers in the schema.
constexpr std::pair<double, double> kActivations[] = {
    {-INFINITY, INFINITY}, {0, INFINITY}, {-1, 1}, {0, 6}};

Tensor within(Tensor codes, int64_t low, int64_t high) {
  const auto limit = [&](std::string_view builtin, int64_t code) {
    const Tensor bound =
        as_quantized(constant(Ints{code}, {}, codes.dtype()), quantization_of(codes));
    codes = Op(builtin, {codes, bound}).moving().like(codes);
  };
  if (low > integer_min(codes.dtype())) limit("MAXIMUM", low);
  if (high < integer_max(codes.dtype())) limit("MINIMUM", high);
  return codes;
}

}  // namespace

Quantization quantization_for(const Quantizer& quantizer) {
  const auto scale = static_cast<float>(quantizer.scale);
  require(
      quantizer.dtype == DType::Int8 || (quantizer.dtype == DType::Int16 && quantizer.zero == 0),
      "it is quantised neither to int8 nor to symmetric int16");
  require(
      std::isnormal(scale) && scale > 0 && quantizer.zero >= INT8_MIN && quantizer.zero <= INT8_MAX,
      "its scale or its zero point is out of range");
  return {scale, quantizer.zero};
}

Tensor codes_of(const std::optional<Args>& dequantize) {
  if (!dequantize) refuse("an operand is not quantised");
  const Tensor codes = tensor_of((*dequantize)[0]);
  Quantizer from = Quantizer::from(*dequantize);
  from.dtype = codes.dtype();
  return as_quantized(codes, quantization_for(from));
}

Tensor operand_of(const FusedCall& call, const Arg& operand) {
  return call.quantizer ? codes_of(inlined_call(kDequantize, operand)) : value_of(operand);
}

Tensor requantized(Tensor codes, const Quantizer& wanted) {
  const Quantization to = quantization_for(wanted);
  if (quantization_of(codes) != to || codes.dtype() != wanted.dtype) {
    require_rescaling(quantization_of(codes).scale / to.scale, 0x1p-20, 0x1p15);
    // XNNPACK's QUANTIZE rounds its factor to 256ths, and its MUL does not.
    const double factor = 256 * quantization_of(codes).scale / to.scale;
    if (codes.dtype() == DType::Int8 && wanted.dtype == DType::Int8 && codes.rank() <= 4 &&
        factor > 1 && factor < 0x1p15 && std::fabs(factor - std::round(factor)) > 1e-3) {
      const Tensor one = as_quantized(constant(Ints{1}, {}, DType::Int8), {.scale = 1});
      codes = Op("MUL", {codes, one})
                  .since(factor >= 256 ? 3 : 2)
                  .quantized(to, DType::Int8)
                  .like(codes);
      return within(codes, wanted.low, wanted.high);
    }
    const int version = wanted.dtype == DType::Int16 ? 2 : 1;
    codes = Op("QUANTIZE", {codes}).since(version).quantized(to, wanted.dtype).like(codes);
  }
  return within(codes, wanted.low, wanted.high);
}

Ending::Ending(const FusedCall& call)
    : quantizer_(call.quantizer), low_(call.low), high_(call.high) {
  const auto bound = [&](double value) {
    if (!quantizer_) return value;
    Quantizer unbounded = *quantizer_;
    unbounded.low = integer_min(unbounded.dtype);
    unbounded.high = integer_max(unbounded.dtype);
    return static_cast<double>(unbounded.code_of(value));
  };
  if (quantizer_) {
    low_ = static_cast<double>(quantizer_->code_of(low_));
    high_ = static_cast<double>(quantizer_->code_of(high_));
  }
  const auto* found = std::ranges::find_if(kActivations, [&](const auto& range) {
    return bound(range.first) == low_ && bound(range.second) == high_;
  });
  if (found == std::end(kActivations)) return;
  activation_ = static_cast<int>(found - kActivations);
  low_ = bound(-INFINITY);
  high_ = bound(INFINITY);
}

Tensor Ending::emit(Op op, const Shape& shape) const {
  op.with("fused_activation_function", activation_);
  if (quantizer_) {
    const Tensor codes =
        op.quantized(quantization_for(*quantizer_), quantizer_->dtype).shaped(shape);
    return within(codes, static_cast<int64_t>(low_), static_cast<int64_t>(high_));
  }
  Tensor y = op.shaped(shape);
  if (low_ != -INFINITY) y = maximum(y, low_);
  return high_ != INFINITY ? minimum(y, high_) : y;
}

}  // namespace pt2c::litert
