#pragma once

// NXP's partitioner sees a model after ExecuTorch has lowered it to Edge. pt2c judges the archive's
// own nodes instead, each by the Edge operator that it would become.

#include "partition/layer.h"

namespace pt2c::npu::nxp {

/// Edge operators that Neutron has, grouped by their constraints.
enum class Form : uint8_t {
  None,
  Unary,
  /// Sigmoid and tanh.
  Squash,
  Neg,
  Relu,
  Hardtanh,
  Clamp,
  Arithmetic,
  Extremum,
  Prelu,
  Convolution,
  /// `addmm` and `mm`.
  Linear,
  Bmm,
  AvgPool,
  MaxPool,
  AdaptivePool,
  Reduction,
  Softmax,
  Resize,
  Pad,
  Slice,
  Cat,
  Permute,
  View,
  Clone,
};

Form form_of(const Operator& op);

/// By the index of a NodeId.
using Forms = std::vector<Form>;

Forms forms_of(const quant::Index& index);

/// Whether lowering puts views around it, as for a 1-D pool or a linear layer on a batch of rows.
bool is_between_views(const quant::Index& index, NodeId id, Form form);

/// How Neutron holds each value: as a dequantize gives it or as its one quantize takes it. NXP's
/// passes also split some clusters in two, such as a convolution from its activation, by repeating
/// the quantisation of the cluster's input or output between them.
Quantizations quantizations_of(const quant::Index& index, const Forms& forms);

/// By the index of a ValueId: whether Neutron holds it as an image, with the second axis moved to
/// the back. That spreads from convolutions and pools through operators that keep the axes.
std::vector<bool> images_of(const quant::Index& index, const Forms& forms);

}  // namespace pt2c::npu::nxp
