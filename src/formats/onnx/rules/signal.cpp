#include <bit>

#include "formats/onnx/op.h"
#include "ops/signal/dft.h"

namespace pt2c::onnx {
namespace {

/// Up to here, a matrix product is faster than ONNX Runtime's DFT of a length that is no power
/// of 2.
constexpr int64_t kLongestByMatrix = 1024;

Tensor emit_dft(Tensor signal, int64_t axis, Dim bins, bool inverse) {
  const Dim length = signal.size(axis);
  const bool onesided = !inverse && !bins.is(length) && signal.size(-1).is(1);
  Shape shape = resized(signal, axis, onesided ? bins : length);
  shape.back() = 2;
  Op op = target_opset() >= 20 ? Op("DFT", {signal, Arg(), Tensor(axis)})
                               : Op("DFT", {signal}).with("axis", axis);
  op.with("inverse", inverse).with("onesided", onesided);
  return narrow(op.shaped(shape), axis, 0, bins);
}

MaybeTensor dft(Tensor signal, int64_t axis, Dim length, Dim bins, bool inverse) {
  const bool is_power_of_two =
      length.is_static() && std::has_single_bit(static_cast<uint64_t>(length.constant_term()));
  if (length.is_static() && !is_power_of_two && surely(length <= kLongestByMatrix)) return {};
  // Before opset 20, and in ONNX Runtime 1.20, the first axis is one of batches.
  if (axis == 0) return squeeze(call(kDft, {unsqueeze(signal, 0), 1, length, bins, inverse}), 0);
  signal = zero_extended(signal, axis, 0, length - signal.size(axis));
  if (is_power_of_two) return emit_dft(signal, axis, bins, inverse);

  // At other lengths, ONNX Runtime loses a digit each time the length grows tenfold, and scales an
  // inverse in float32. So this is a forward transform in float64, conjugated for an inverse.
  const auto conjugated = [&](Tensor x) {
    return inverse && x.size(-1).is(2) ? x * constant(Ints{1, -1}, {2}, x.dtype()) : x;
  };
  const Tensor y =
      conjugated(emit_dft(cast(conjugated(signal), DType::Float64), axis, bins, false));
  return cast(inverse ? y / length : y, signal.dtype());
}

}  // namespace

void add_signal_rules(RuleSet& rules) { rules.add(kDft, dft).since(17); }

}  // namespace pt2c::onnx
