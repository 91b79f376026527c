#pragma once

// Names for the arguments of canonical calls, for the passes, the fusions and the fused kernels:
//
//     const calls::Convolution conv{node.args};
//     if (conv.groups.is(1)) use(conv.weight);
//
// A view must not outlive its arguments. A tensor stays an Arg, since it may be absent, an
// `inlined` call, or a value of another graph than the one that is being built.

#include "ir/type.h"
#include "schema/arg.h"

namespace pt2c {

/// The items of a list of sizes.
inline Shape sizes_in(const Arg& list) {
  Shape sizes;
  for (const Arg& item : list.items()) sizes.push_back(item.dim());
  return sizes;
}

/// The items of a list of static integers.
inline Ints integers_in(const Arg& list) {
  Ints values;
  for (const Arg& item : list.items()) values.push_back(item.dim().constant_term());
  return values;
}

namespace calls {

/// A linear layer or a convolution. Its operands can be assigned to, unless `args` are const.
template <typename List>
struct Layer {
  explicit Layer(List& args) : input(args[0]), weight(args[1]), bias(args[2]) {}
  decltype(std::declval<List&>()[0]) input, weight, bias;
};

/// The same for a layer norm or an RMS norm.
template <typename List>
struct Norm {
  explicit Norm(List& args) : input(args[0]), normalized_shape(args[1]), weight(args[2]) {}
  decltype(std::declval<List&>()[0]) input, normalized_shape, weight;
};

/// The same for a slice, a select, a cat, a softmax or an `index_select`.
template <typename List>
struct AlongAxis {
  explicit AlongAxis(List& args) : input(args[0]), axis(args[1]) {}
  decltype(std::declval<List&>()[0]) input, axis;
};

struct Convolution {
  const Args& args;
  const Arg& input = args[0];
  const Arg& weight = args[1];
  const Arg& bias = args[2];
  Shape stride = sizes_in(args[3]);
  Shape padding = sizes_in(args[4]);
  Shape dilation = sizes_in(args[5]);
  bool is_transposed = args[6].boolean();
  Shape output_padding = sizes_in(args[7]);
  Dim groups = args[8].dim();
};

struct MaxPool {
  const Args& args;
  Shape kernel = sizes_in(args[1]);
  Shape stride = sizes_in(args[2]);
  Shape padding = sizes_in(args[3]);
  Shape dilation = sizes_in(args[4]);
  bool ceil_mode = args[5].boolean();
};

struct AveragePool {
  const Args& args;
  Shape kernel = sizes_in(args[1]);
  Shape stride = sizes_in(args[2]);
  Shape padding = sizes_in(args[3]);
  bool ceil_mode = args[4].boolean();
  bool counts_padding = args[5].boolean();
  const Arg& divisor = args[6];
};

struct BilinearResize {
  const Args& args;
  bool aligns_corners = args[2].boolean();
  const Arg& scales = args[3];
};

struct NearestResize {
  const Args& args;
  const Arg& scales = args[2];
};

struct BatchNorm {
  const Args& args;
  const Arg& weight = args[1];
  const Arg& bias = args[2];
  const Arg& mean = args[3];
  const Arg& variance = args[4];
  const Arg& eps = args[6];
};

struct Attention {
  const Args& args;
  const Arg& query = args[0];
  const Arg& key = args[1];
  const Arg& value = args[2];
  const Arg& mask = args[3];
};

struct Binary {
  const Args& args;
  const Arg& left = args[0];
  const Arg& right = args[1];
};

struct Clamp {
  const Args& args;
  const Arg& input = args[0];
  const Arg& low = args[1];
  const Arg& high = args[2];
};

struct Reduction {
  const Args& args;
  const Arg& input = args[0];
  Ints axes = integers_in(args[1]);
  bool keeps_axes = args[2].boolean();
};

struct Permute {
  const Args& args;
  const Arg& input = args[0];
  Ints axes = integers_in(args[1]);
};

struct Pad {
  const Args& args;
  const Arg& input = args[0];
  const Arg& amounts = args[1];
  const Arg& filler = args[2];
};

struct Slice {
  const Args& args;
  Dim axis = args[1].dim();
  Dim start = args[2].dim();
  Dim step = args[4].dim();
};

struct Select {
  const Args& args;
  Dim axis = args[1].dim();
  Dim index = args[2].dim();
};

struct Split {
  const Args& args;
  Shape lengths = sizes_in(args[1]);
  Dim axis = args[2].dim();
};

struct IndexSelect {
  const Args& args;
  const Arg& table = args[0];
  Dim axis = args[1].dim();
  const Arg& index = args[2];
};

/// `choose_qparams`, and the round trip of ops/fused.h that stands for one.
struct DynamicRange {
  const Args& args;
  const Arg& input = args[0];
  const Arg& low = args[1];
  const Arg& high = args[2];
  double least_scale = args[3].real();
};

/// torchao's quantize and dequantize.
struct Affine {
  const Args& args;
  const Arg& input = args[0];
  const Arg& block = args[1];
  const Arg& scale = args[2];
  const Arg& zero = args[3];
  const Arg& dtype = args[4];
  const Arg& low = args[5];
  const Arg& high = args[6];
};

/// torchao's `choose_qparams_affine`.
struct ChooseAffine {
  const Args& args;
  const Arg& input = args[0];
  std::string_view mapping = args[1].text();
  const Arg& block = args[2];
  const Arg& dtype = args[3];
  const Arg& low = args[4];
  const Arg& high = args[5];
  const Arg& least_scale = args[6];
};

}  // namespace calls
}  // namespace pt2c
