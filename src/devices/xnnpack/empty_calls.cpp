#include "devices/xnnpack/empty_calls.h"

#include <algorithm>

#include "base/text.h"
#include "ops/core/check.h"
#include "ops/core/control.h"
#include "ops/ops.h"

namespace pt2c::xnnpack {
namespace {

constexpr std::string_view kNeedElements =
    "Conv2d DepthwiseConv2d ConvTranspose2d MaxPooling2d AvgPooling2d StaticResizeBilinear2D "
    "BatchMatrixMultiply Softmax";

/// The sizes that a caller may make 0, and that some node cannot take so.
Shape fragile_sizes(const Graph& subgraph) {
  Shape sizes;
  subgraph.for_each_node([&](const Node& node) {
    if (!is_one_of(after(node.op->name, "::"), kNeedElements)) return;
    for_each_value(node.args, [&](ValueId id) {
      for (const Dim size : subgraph.type_of(id).shape) {
        const auto is_same = [&](Dim other) { return other.is(size); };
        if (!size.is_static() && std::ranges::none_of(sizes, is_same) && may_be_zero(size))
          sizes.push_back(size);
      }
    });
  });
  return sizes;
}

}  // namespace

Rewrite around_empty_calls(const Delegation& delegation, const Graph& canonical, bool checks) {
  const auto replace = [&, checks](const Node& node, const Args& args) -> std::optional<Tensors> {
    if (node.op->name != kDelegate) return std::nullopt;
    Types types;
    for (const ValueId result : node.results) types.push_back(canonical.type_of(result));
    Dim least = 1;
    for (const Dim size :
         fragile_sizes(delegation.subgraphs[args[0].dim().constant_term()].graph)) {
      const auto is_emptied = [&](const Type& type) { return (product(type.shape) % size).is(0); };
      if (std::ranges::all_of(types, is_emptied)) {
        least = least.is(1) ? size : least * size;
      } else if (checks) {
        check(Tensor(size) > 0, "XNNPACK gets no empty tensor, of size " + to_string(size));
      }
    }
    if (least.is(1)) return std::nullopt;
    const auto empty = [&] {
      Tensors results;
      for (const Type& type : types) results.push_back(full(type.shape, 0, type.dtype));
      return results;
    };
    return branch(
        Tensor(least) > 0, [&] { return primitive_many(kDelegate, args, types); }, empty);
  };
  return {.node = replace};
}

}  // namespace pt2c::xnnpack
