#include "lowering/promote_call.h"

#include "ops/core/promotion.h"
#include "schema/operator.h"

namespace pt2c {

void promote_arguments(const Operator& op, Args& args, Promote promote) {
  if (!includes(promote, Promote::Common)) return;
  const auto kind_at = [&](size_t i) {
    return op.has_schema() ? op.signature.parameters[i].kind : Parameter::Kind::Tensor;
  };
  const auto is_operand = [](const Arg& leaf) { return leaf.value() || leaf.is_number(); };
  Tensors operands;
  for (size_t i = 0; i < args.size(); ++i) {
    if (kind_at(i) != Parameter::Kind::Tensor && kind_at(i) != Parameter::Kind::Scalar) continue;
    args[i].for_each_leaf([&](const Arg& leaf) {
      if (is_operand(leaf)) operands.push_back(tensor_of(leaf));
    });
  }
  const DType dtype = promoted_type(operands, promote);
  for (size_t i = 0; i < args.size(); ++i) {
    if (kind_at(i) != Parameter::Kind::Tensor) continue;
    args[i].replace_leaves([&](Arg& leaf) {
      if (is_operand(leaf)) leaf = cast(tensor_of(leaf), dtype);
    });
  }
}

MaybeDType widen_halves(Args& args) {
  MaybeDType first;
  bool names_dtype = false;
  for (Arg& arg : args) {
    arg.replace_leaves([&](Arg& leaf) {
      names_dtype = names_dtype || leaf.is(Arg::Kind::DType);
      if (!leaf.value()) return;
      const Tensor x(leaf.value());
      if (!first) first = x.dtype();
      if (is_half(x.dtype())) leaf = cast(x, DType::Float32);
    });
  }
  return first && is_half(*first) && !names_dtype ? first : std::nullopt;
}

}  // namespace pt2c
