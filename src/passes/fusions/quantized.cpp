// Dequantize, operator, quantize: one operator on codes.

#include <algorithm>

#include "kernels/fold.h"
#include "ops/fused.h"
#include "ops/quantized/affine.h"
#include "passes/fusions/activation.h"
#include "passes/fusions/fusions.h"

namespace pt2c {
namespace {

using Call = Dispatcher::Call;

/// The call that makes `operand`, if it is one of `op`.
const Call* source_of(std::string_view op, const Arg& operand) {
  const Call* call = Dispatcher::current().producer_of(Tensor(operand.value()));
  return call != nullptr && call->op->name == op ? call : nullptr;
}

bool inline_source(std::string_view op, Arg& operand) {
  const Call* source = source_of(op, operand);
  if (source != nullptr) operand = inlined(op, source->args);
  return source != nullptr;
}

bool inline_stored_codes(Arg& operand) {
  return std::ranges::any_of(std::array{kDequantize, kDequantizeChannels}, [&](auto op) {
    const Call* source = source_of(op, operand);
    return source != nullptr && is_constant(tensor_of(source->args[0])) &&
           inline_source(op, operand);
  });
}

/// The weights of a layer stay codes, whatever becomes of its input and its result.
MaybeTensor with_quantized_weights(const Found& found) {
  FusedCall fused = FusedCall::from(found.root().op->name, found.root().args);
  if (!fused.is_layer() || !inline_stored_codes(calls::Layer(fused.args).weight))
    return std::nullopt;
  inline_stored_codes(calls::Layer(fused.args).bias);
  inline_source(kFakeQuantizeDynamically, fused.input());
  return fused.emit(found.type());
}

MaybeTensor on_codes(const Found& found, const Pattern& kernel) {
  FusedCall fused = FusedCall::from(found.call(kernel).op->name, found.call(kernel).args);
  if (fused.quantizer || !inline_source(kDequantize, fused.input())) return std::nullopt;
  if (fused.args.size() > 1) inline_source(kDequantize, fused.args[1]);
  fused.quantizer = Quantizer::from(found.root().args);
  found.blame(kernel);
  return fused.emit({found.type().dtype, found[kernel].shape()});
}

/// A layer needs its weight behind the dequantize as it is stored.
bool is_weight(Tensor codes) {
  return is_constant(codes) && surely(codes.numel() > kMostEvaluatedElements);
}

/// An operator that only picks elements may as well pick codes, and be dequantised afterwards.
std::optional<Tensors> moving_codes(const Found& found) {
  FusedCall fused = FusedCall::from(found.root().op->name, found.root().args);
  const bool is_fused = found.root().op->name == kFused;
  if (is_fused && (fused.op != "aten::max_pool2d" || fused.is_clamped() || fused.quantizer))
    return std::nullopt;
  std::optional<Args> dequantize;
  bool all_agree = true;
  fused.input().replace_leaves([&](Arg& operand) {
    const Call* source = source_of(kDequantize, operand);
    all_agree = all_agree && source != nullptr && !is_weight(tensor_of(source->args[0]));
    if (!all_agree) return;
    Args args = source->args;
    operand = std::exchange(args[0], Arg());
    all_agree = args == dequantize.value_or(args) && Quantizer::from(args).scale > 0;
    dequantize = args;
  });
  if (!all_agree || !dequantize) return std::nullopt;
  Types types = found.root().results.value();
  for (Type& type : types) type.dtype = Quantizer::from(*dequantize).dtype;
  Tensors results =
      is_fused ? Tensors{fused.emit(types[0])} : primitive_many(fused.op, fused.args, types);
  for (Tensor& result : results) {
    (*dequantize)[0] = result;
    result = call(kDequantize, *dequantize);
  }
  return results;
}

/// Whether the quantize at the root gives back the codes that `dequantize` took, within its range.
bool restores_codes(const Found& found, const Pattern& dequantize) {
  const Args& undone = found.call(dequantize).args;
  const Quantizer from = Quantizer::from(undone);
  const Quantizer to = Quantizer::from(found.root().args);
  const bool is_exact = found[dequantize].dtype() == DType::Float32 && info(to.dtype).bytes == 1 &&
                        std::isnormal(static_cast<float>(to.scale));
  return is_exact && tensor_of(undone[0]).dtype() == to.dtype && from.scale == to.scale &&
         from.zero == to.zero;
}

MaybeTensor same_codes(const Found& found, const Pattern& dequantize) {
  if (!restores_codes(found, dequantize) || !Quantizer::from(found.root().args).spans_dtype())
    return std::nullopt;
  return tensor_of(found.call(dequantize).args[0]);
}

/// A clamp between a dequantize and its inverse narrows the range of the kernel's codes.
MaybeTensor with_fewer_codes(const Found& found, const Pattern& kernel, const Pattern& dequantize,
                             const Pattern& clamp) {
  FusedCall fused = FusedCall::from(kFused, found.call(kernel).args);
  const Quantizer to = Quantizer::from(found.root().args);
  const auto [low, high] = bounds_of(found.call(clamp));
  if (!fused.quantizer || !restores_codes(found, dequantize) || to.scale < 0 || !(low < high))
    return std::nullopt;
  fused.quantizer->low = std::max(fused.quantizer->low, to.code_of(low));
  fused.quantizer->high = std::min(fused.quantizer->high, to.code_of(high));
  if (fused.quantizer->low >= fused.quantizer->high) return std::nullopt;
  found.blame(kernel);
  return fused.emit(found.type());
}

}  // namespace

void add_quantized_fusions(Fusions& fusions) {
  fusions.add(Pattern::call("aten::linear pt2c::fused"), with_quantized_weights);
  fusions.add(Pattern::call("aten::view aten::permute aten::slice.Tensor aten::select.int "
                            "aten::split_with_sizes aten::cat pt2c::fused"),
              moving_codes);
  const Pattern dequantize = Pattern::call(kDequantize).shared();
  fusions.add(Pattern::call(kQuantize, {dequantize}),
              [=](const Found& found) { return same_codes(found, dequantize); });
  const Pattern quantizing = Pattern::call(kFused);
  const Pattern values = Pattern::call(kDequantize, {quantizing});
  const Pattern clamp = Pattern::call(kClamps, {values});
  fusions.add(Pattern::call(kQuantize, {clamp}), [=](const Found& found) {
    return with_fewer_codes(found, quantizing, values, clamp);
  });
  const Pattern kernel = Pattern::call(kFusable);
  const Pattern view = Pattern::call("aten::view", {kernel});
  fusions.add(Pattern::call(kQuantize, {view}), [=](const Found& found) -> MaybeTensor {
    const MaybeTensor codes = on_codes(found, kernel);
    return codes ? MaybeTensor(reshape(*codes, found.type().shape)) : std::nullopt;
  });
  fusions.add(Pattern::call(kQuantize, {kernel}),
              [=](const Found& found) { return on_codes(found, kernel); });
}

}  // namespace pt2c
