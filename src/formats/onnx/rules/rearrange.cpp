#include "formats/onnx/op.h"
#include "ops/padding.h"

namespace pt2c::onnx {
namespace {

/// ONNX lists what comes before each axis, and then what comes after each.
Tensor pad_amounts(Tensor x, const Shape& pad) {
  Shape amounts(2 * x.shape().size(), 0);
  for (const auto& [axis, before, after] : margins_of(x, pad)) {
    amounts[static_cast<size_t>(axis)] = before;
    amounts[static_cast<size_t>(axis + x.rank())] = after;
  }
  return vector_of(amounts);
}

Tensor pad_constant(Tensor x, const Shape& pad, Tensor value) {
  return Op("Pad", {x, pad_amounts(x, pad), value}).result();
}

void add_border_pad(RuleSet& rules, std::string_view op, std::string_view mode) {
  rules.add(op, [mode](Tensor x, const Shape& pad) -> MaybeTensor {
    // Pad crops before it reads the border, and PyTorch after.
    for (const Dim amount : pad) {
      if (possibly(amount < 0)) return std::nullopt;
    }
    if (x.numel().is(0)) return std::nullopt;
    return Op("Pad", {x, pad_amounts(x, pad)}).with("mode", mode).shaped(padded_shape(x, pad));
  });
}

Tensor flip(Tensor x, const Ints& axes) {
  const auto each = [&](int64_t value) { return constant(Ints(axes.size(), value)); };
  return Op("Slice", {x, each(-1), each(-INT64_MAX), constant(axes), each(-1)}).like(x);
}

void add_triangle(RuleSet& rules, std::string_view op, bool is_upper) {
  const auto triangle = [is_upper](Tensor x, Dim offset) -> MaybeTensor {
    // The decomposition folds.
    if (known_elements(x) || x.numel().is(0)) return std::nullopt;
    return Op("Trilu", {x, Tensor(offset)}).with("upper", is_upper).like(x);
  };
  rules.add(op, triangle).since(14);
}

MaybeTensor pixel_shuffle(Tensor x, int64_t factor) {
  if (x.rank() != 4 || x.numel().is(0)) return std::nullopt;
  return Op("DepthToSpace", {x}).with("blocksize", factor).with("mode", "CRD").result();
}

}  // namespace

void add_rearrange_rules(RuleSet& rules) {
  rules.add("aten::constant_pad_nd", pad_constant);
  for (const std::string_view op :
       {"aten::reflection_pad1d", "aten::reflection_pad2d", "aten::reflection_pad3d"})
    add_border_pad(rules, op, "reflect");
  for (const std::string_view op :
       {"aten::replication_pad1d", "aten::replication_pad2d", "aten::replication_pad3d"})
    add_border_pad(rules, op, "edge");
  rules.add("aten::repeat", [](Tensor x, const Shape& repeats) {
    return Op("Tile", {x, vector_of(repeats)}).result();
  });
  rules.add("aten::flip", flip);
  add_triangle(rules, "aten::tril", false);
  add_triangle(rules, "aten::triu", true);
  rules.add("aten::pixel_shuffle", pixel_shuffle).only(kFloats);
}

}  // namespace pt2c::onnx
