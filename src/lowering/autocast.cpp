#include "lowering/autocast.h"

#include "base/text.h"
#include "ops/core/promotion.h"

namespace pt2c {
namespace {

bool is_eligible(Tensor x) { return !x.is_number() && kFloatsUpTo32.contains(x.dtype()); }

/// These give halves from halves and float32 parameters by themselves, and need the precision.
bool mixes_precisions(const Operator& op) {
  return contains(op.name, "_norm") || contains(op.name, "fake_quantize");
}

/// The one precision, short of float64, that the node gives.
MaybeDType precision_of(const Node& node, const Graph& source) {
  DTypeSet given;
  for (const ValueId result : node.results) {
    if (result) given.add(real_dtype(source.dtype_of(result)));
  }
  const std::vector<DType> floats = (given & kFloats).members();
  return floats.size() == 1 && floats[0] != DType::Float64 ? MaybeDType(floats[0]) : std::nullopt;
}

}  // namespace

void apply_autocast(const Node& node, const Graph& source, Args& args) {
  const Operator& op = *node.op;
  const MaybeDType dtype = precision_of(node, source);
  const bool reinterprets = is_one_of(op.name, "aten::view.dtype aten::view_copy.dtype");
  if (op.domain() != "aten" || reinterprets || !dtype) return;
  Tensors operands;
  for_each_value(args, [&](ValueId id) {
    if (is_eligible(Tensor(id))) operands.emplace_back(id);
  });
  // Widening loses nothing. Narrowing is autocast's work only where nothing else explains it.
  if (is_half(*dtype) && (result_type(operands) == dtype || mixes_precisions(op))) return;
  for (Arg& arg : args) {
    arg.replace_leaves([&](Arg& leaf) {
      if (leaf.value() && is_eligible(Tensor(leaf.value())))
        leaf = cast(Tensor(leaf.value()), dtype);
    });
  }
}

}  // namespace pt2c
