#pragma once

// An operator together with what fast kernels do in the same step: reading quantised operands,
// taking images channels-last, clamping and quantising. The passes form these, and a target that
// has no such kernel gets the steps one by one.

#include <cmath>
#include <optional>

#include "ir/tensor.h"
#include "ops/calls.h"

namespace pt2c {

inline constexpr std::string_view kFused = "pt2c::fused";
/// The operators that a clamp or a quantize is fused into, as a list of names.
inline constexpr std::string_view kFusable =
    "pt2c::fused aten::linear aten::add.Tensor aten::sub.Tensor aten::mul.Tensor aten::mean.dim";
/// `(x, low, high, eps)`: `x` rounded to int8 codes whose scale and zero point suit all of it.
inline constexpr std::string_view kFakeQuantizeDynamically = "pt2c::fake_quantize_dynamically";
/// A sigmoid that may give NaN for a huge operand, since a later check looks for that.
inline constexpr std::string_view kSigmoidOrNan = "pt2c::sigmoid_or_nan";

/// The arguments of a per-tensor quantize or dequantize that follow the tensor.
struct Quantizer {
  double scale = 1;
  int64_t zero = 0;
  int64_t low = 0;
  int64_t high = 0;
  DType dtype = DType::Int8;

  static Quantizer from(const Args& call_args);
  /// The arguments of that call on `x`.
  Args on(const Arg& x) const { return {x, scale, zero, low, high, dtype}; }
  /// As PyTorch quantises a float32 that is no NaN.
  int64_t code_of(double value) const;
  bool spans_dtype() const { return low <= integer_min(dtype) && high >= integer_max(dtype); }
};

struct FusedCall {
  std::string_view op;
  /// Those of `op`. A tensor may be an `inlined` call.
  Args args;
  /// Whether the first operand and the result have their channels last.
  bool is_channels_last = false;
  /// The result is clamped to these, and then quantised.
  double low = -INFINITY;
  double high = INFINITY;
  std::optional<Quantizer> quantizer = {};

  /// Any call: one of `kFused` is unpacked, and another has nothing fused into it yet.
  static FusedCall from(std::string_view op, const Args& args);
  Arg& input() { return args[0]; }
  const Arg& input() const { return args[0]; }
  bool is_layer() const { return op == "aten::linear" || op == "aten::convolution"; }
  bool is_clamped() const { return low != -INFINITY || high != INFINITY; }
  Tensor emit(const Type& result) const;
};

/// What a target makes of each fused call. Where one refuses, the call is tried with less fused.
struct FusedKernels {
  using Kernel = Tensor (*)(const FusedCall&);

  Kernel linear, convolution, max_pool, average_pool, resize_bilinear, resize_nearest, mean;
  /// For a sum, a difference or a product.
  Kernel arithmetic;

  Tensor operator()(const FusedCall& call) const;
};

/// A call, such as a dequantize, that stands in the place of its result.
Arg inlined(std::string_view op, Args args);
/// The arguments of the call that `operand` is, if it is an inlined call of `op`.
std::optional<Args> inlined_call(std::string_view op, const Arg& operand);
/// The id of `operand`, or of the first operand of the call that it is.
ValueId underlying_value(const Arg& operand);
/// The tensor that `operand` is, or stands for.
Tensor value_of(const Arg& operand);

/// The permutations from `[batch, channels, ...]` to `[batch, ..., channels]`, and back.
Ints to_channels_last(int64_t rank);
Ints to_channels_first(int64_t rank);

}  // namespace pt2c
