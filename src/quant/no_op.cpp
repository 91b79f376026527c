#include "quant/no_op.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "quant/arguments.h"
#include "quant/memory_order.h"

namespace pt2c::quant {
namespace {

/// A node whose result has the dtype and the number of elements of `x`, its dynamic operand.
struct Candidate {
  const Index& index;
  const Node& node;
  std::string_view stem;
  ValueId x;
  const Shape& shape;
  const Shape& result_shape;
};

bool always(const Candidate& /*unused*/) { return true; }

bool is_in_eval_mode(const Candidate& call) {
  const Arg& train = call.node.arg("train");
  return is_number(call.node.arg("p"), 0) || is_number(train, 0);
}

/// Which axis of the operand each axis of the result is. Empty if an argument is out of range.
Ints permutation_of(const Candidate& call) {
  const size_t rank = call.shape.size();
  const auto axes = [&](size_t position) { return axes_of(call.node.args[position], rank); };
  if (call.stem == "permute") return axes(1);
  Ints order(rank);
  std::iota(order.begin(), order.end(), 0);
  if (call.stem == "t") return {order.rbegin(), order.rend()};
  const Ints from = axes(1);
  const Ints to = axes(2);
  if (from.size() != 1 || to.size() != 1) return {};
  if (call.stem.starts_with("move")) {
    order.erase(order.begin() + from[0]);
    order.insert(order.begin() + to[0], from[0]);
  } else {
    std::swap(order[from[0]], order[to[0]]);
  }
  return order;
}

bool keeps_axes_in_order(const Candidate& call) {
  Ints order = permutation_of(call);
  if (order.size() != call.shape.size()) return false;
  std::erase_if(order, [&](int64_t axis) { return call.shape[axis].is(1); });
  return std::is_sorted(order.begin(), order.end());
}

bool pads_nothing(const Candidate& call) { return are_all(call.node.args[1], 0); }

bool keeps_shape(const Candidate& call) { return same(call.shape, call.result_shape); }

/// Each window must hold one element, and an average must count nothing else.
bool pools_single_elements(const Candidate& call) {
  const Node& node = call.node;
  const size_t axes = contains(call.stem, "1d") ? 1 : contains(call.stem, "2d") ? 2 : 3;
  const Arg& divisor = node.arg("divisor_override");
  if (!keeps_shape(call) || call.shape.size() < axes) return false;
  if (!divisor.is_none() && !is_number(divisor, 1)) return false;
  const bool counts_padding = node.arg("count_include_pad").boolean() && divisor.is_none();
  for (size_t i = 0; i < axes; ++i) {
    const bool is_padded = !item(node.arg("padding"), i, 0).is(0);
    if (item(node.arg("kernel_size"), i, 0).is(1) && !is_padded) continue;
    if (!call.shape[call.shape.size() - axes + i].is(1)) return false;
    if (is_padded && (counts_padding || !item(node.arg("dilation"), i, 1).is(1))) return false;
  }
  return true;
}

/// A factor a little above 1 keeps the shape, and still moves the points that are sampled.
bool resizes_by_one(const Candidate& call) {
  for (const std::string_view name :
       {"scale_factors", "scales", "scales_d", "scales_h", "scales_w"}) {
    if (!call.node.arg(name).is_none() && !are_all(call.node.arg(name), 1)) return false;
  }
  // Interpolation multiplies the neighbours by 0, so they must be finite.
  return keeps_shape(call) &&
         (contains(call.stem, "nearest") || call.index.dequantize_behind(call.x));
}

struct Proof {
  std::string_view stems;
  bool (*holds)(const Candidate&);
  std::string_view reason;
};

constexpr std::array kProofs{
    Proof{"to _to _to_dim_order", always, "it converts to the dtype that its input has"},
    Proof{"expand broadcast_to repeat tile", always, "it repeats nothing"},
    Proof{"dropout feature_dropout alpha_dropout", is_in_eval_mode, "it drops nothing"},
    Proof{"cat concat concatenate stack", always, "it joins its input to nothing"},
    Proof{"slice narrow select", always, "it takes all of its input"},
    Proof{"pad constant_pad_nd reflection_pad1d reflection_pad2d replication_pad1d "
          "replication_pad2d",
          pads_nothing, "it pads by nothing"},
    Proof{"avg_pool1d avg_pool2d avg_pool3d max_pool1d max_pool2d max_pool3d "
          "max_pool2d_with_indices max_pool3d_with_indices",
          pools_single_elements, "each of its windows holds one element"},
    Proof{"adaptive_avg_pool1d adaptive_avg_pool2d _adaptive_avg_pool2d adaptive_avg_pool3d "
          "_adaptive_avg_pool3d adaptive_max_pool1d adaptive_max_pool2d adaptive_max_pool3d",
          keeps_shape, "each of its windows holds one element"},
    Proof{"upsample_nearest1d upsample_nearest2d upsample_nearest3d upsample_linear1d "
          "upsample_bilinear2d upsample_trilinear3d upsample_bicubic2d",
          resizes_by_one, "it resizes to the size that its input has"},
    Proof{"sum mean prod amax amin", always, "it reduces only axes of size 1"},
};

const Proof* proof_for(Family family, std::string_view stem) {
  static constexpr Proof kReshape{"", always, "it changes only the shape"};
  static constexpr Proof kCopy{"", always, "it copies its input in the same dim order"};
  static constexpr Proof kPermute{"", keeps_axes_in_order, "it moves no axis past another"};
  if (family == Family::Reshape) return &kReshape;
  if (family == Family::Copy) return &kCopy;
  return family == Family::Permute ? &kPermute : row_for(stem, kProofs);
}

/// The dynamic operand, if the node's one used result could hold its elements in their places.
ValueId operand_like_result(const Index& index, NodeId id) {
  const Graph& graph = index.graph();
  const ValueId x = index.dynamic_operand(id);
  const ValueId y = index.result(id);
  if (!x || !y || is_qdq(index.family(id)) || graph.dtype_of(x) != graph.dtype_of(y)) return {};
  for (const ValueId other : index[id].results) {
    if (other != y && (index.is_output(other) || !index.users(other).empty())) return {};
  }
  // Of an empty tensor, anything could be claimed.
  const Dim count = product(graph.type_of(x).shape);
  if (count.is(0) || !count.is(product(graph.type_of(y).shape))) return {};
  return have_same_memory_order(graph, x, y) ? x : ValueId();
}

std::optional<std::string> by_structure(const Index& index, NodeId id, ValueId x) {
  const Proof* proof = proof_for(index.family(id), index.stem(id));
  if (proof == nullptr || (index.input(id) && index.input(id) != x)) return std::nullopt;
  const Graph& graph = index.graph();
  const Candidate call{index,
                       index[id],
                       index.stem(id),
                       x,
                       graph.type_of(x).shape,
                       graph.type_of(index.result(id)).shape};
  return proof->holds(call) ? std::optional(std::string(proof->reason)) : std::nullopt;
}

}  // namespace

std::optional<std::string> prove_no_op_by_structure(const Index& index, NodeId id) {
  const ValueId x = operand_like_result(index, id);
  return x ? by_structure(index, id, x) : std::nullopt;
}

std::optional<std::string> prove_no_op(const Index& index, NodeId id) {
  const ValueId x = operand_like_result(index, id);
  if (!x) return std::nullopt;
  std::optional<std::string> reason = by_structure(index, id, x);
  return reason ? reason : prove_values_unchanged(index, id, x);
}

}  // namespace pt2c::quant
