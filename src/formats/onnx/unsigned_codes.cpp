// On x86 without VNNI, ONNX Runtime adds pairs of uint8 by int8 products in 16 bits, which
// saturates. Its uint8 by uint8 kernels do not. So each int8 code and its zero point are moved up
// by 128, which leaves the values as they are. Activations move too: they may be a product's second
// factor, and no kernel takes int8 by uint8.

#include <algorithm>

#include "formats/onnx/integer_kernels.h"
#include "formats/onnx/rules/quantized.h"
#include "lowering/dispatcher.h"
#include "ops/quantized/affine.h"

namespace pt2c::onnx {
namespace {

constexpr int64_t kShift = 128;

Tensor shifted(Tensor x) { return cast(cast(x, DType::Int32) + kShift, DType::UInt8); }

/// The same view of the same bytes, which are changed only as they are written.
Tensor shifted_constant(Tensor x) {
  Dispatcher& builder = Dispatcher::current();
  const Constant& view = *builder.graph().constant_of(x.id());
  // A linked weight stays as it is, and ONNX Runtime shifts it when it loads the model.
  if (view.storage->is_from_archive() && !builder.target().choices.folds_weights) return shifted(x);
  return builder.constant(view.with_sign_flipped(), builder.graph()[x.id()].name);
}

/// The arguments of a quantize or a dequantize, with the zero point and the range shifted.
std::optional<Args> with_shifted_parameters(Args args, bool has_channels) {
  const Tensor given =
      args[2].is_none() ? full(tensor_of(args[1]).shape(), 0, DType::Int64) : tensor_of(args[2]);
  const MaybeTensor zero = as_code(given, DType::Int8);
  if (!zero) return {};
  if (args[2].is(Arg::Kind::Int)) {
    args[2] = args[2].dim() + kShift;
  } else {
    args[2] = is_constant(*zero) ? shifted_constant(*zero) : shifted(*zero);
  }
  const size_t range_at = has_channels ? 4 : 3;
  args[range_at] = args[range_at].dim() + kShift;
  args[range_at + 1] = args[range_at + 1].dim() + kShift;
  args[range_at + 2] = DType::UInt8;
  return args;
}

Tensor unsigned_codes(Tensor codes) {
  if (is_constant(codes)) return shifted_constant(codes);
  for (const std::string_view op : {kQuantize, kQuantizeBy, kQuantizeChannels}) {
    const Args* signed_call = made_by(op, codes);
    if (signed_call == nullptr) continue;
    // The signed call is left for whoever else reads its codes.
    if (auto args = with_shifted_parameters(*signed_call, op == kQuantizeChannels))
      return call(op, std::move(*args));
  }
  return shifted(codes);
}

/// Two products with 255 stay within 16 bits if no code is beyond 64. That is a reduced range, and
/// the weight is read only if it claims to have one.
bool is_too_small_to_saturate(Tensor codes, Dim low, Dim high) {
  constexpr int kLargest = 64;
  if (!is_constant(codes) || !surely(low >= -kLargest && high <= kLargest)) return false;
  bool is_small = true;
  Builder::current().graph().constant_of(codes.id())->stream([&](Bytes chunk) {
    is_small = is_small && std::all_of(chunk.begin(), chunk.end(), [](std::byte code) {
                 return std::abs(static_cast<int8_t>(code)) <= kLargest;
               });
  });
  return is_small;
}

MaybeTensor dequantize_unsigned() {
  const std::string_view op = current_operator().name;
  const Args& given = current_arguments();
  const Tensor codes(given[0].value());
  const size_t range_at = op == kDequantizeChannels ? 4 : 3;
  if (is_too_small_to_saturate(codes, given[range_at].dim(), given[range_at + 1].dim())) return {};
  std::optional<Args> args = with_shifted_parameters(given, op == kDequantizeChannels);
  if (!args) return {};
  (*args)[0] = unsigned_codes(codes);
  return call(op, std::move(*args));
}

/// The depthwise kernels widen before they multiply, and are fastest with signed weights.
MaybeTensor depthwise_convolution() {
  Args args = current_arguments();
  const Tensor weight(args[1].value());
  const bool is_transposed = args[6] == Arg(true);
  const Dim groups = args[8].dim();
  if (is_transposed || groups.is(1) || !weight.size(0).is(groups) || !weight.size(1).is(1))
    return {};
  const std::optional<Quantized> form = quantized_form(weight);
  if (!form || form->codes.dtype() != DType::UInt8) return {};
  for (const std::string_view op : {kDequantize, kDequantizeBy, kDequantizeChannels}) {
    const Args* original = made_by(op, weight);
    if (original == nullptr) continue;
    const Tensor codes((*original)[0].value());
    if (codes.dtype() != DType::Int8) return {};
    const Tensor zero = (*original)[2].is_none() ? full(form->zero.shape(), 0, DType::Int8)
                                                 : tensor_of((*original)[2]);
    args[1] = dequantize({codes, form->scale, zero, form->axis}).value_or(weight);
  }
  if (args == current_arguments()) return {};
  return call("aten::convolution", std::move(args));
}

void add_rules(RuleSet& rules) {
  for (const std::string_view op : {kDequantize, kDequantizeBy, kDequantizeChannels})
    rules.add(op, dequantize_unsigned).only({DType::Int8}).arity.reset();
  rules.add("aten::convolution", depthwise_convolution).arity.reset();
}

}  // namespace

const RuleSet& unsigned_code_rules() {
  static const RuleSet kRules({add_rules});
  return kRules;
}

}  // namespace pt2c::onnx
