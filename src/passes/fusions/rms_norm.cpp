// RMS norm, where a model spells out its formula.

#include "passes/fusions/fusions.h"

namespace pt2c {
namespace {

/// `mean` is the mean of the squares of `x` if `reduction` is along its rows and `count` is their
/// length.
void add_spellings(Fusions& fusions, const Pattern& x, const Pattern& reduction,
                   const Pattern& mean, const std::optional<Pattern>& count) {
  const Pattern eps = Pattern::constant();
  const auto norm = [=](const Found& found) {
    const calls::Reduction along{found.call(reduction).args};
    const Tensor operand = found[x];
    require(operand.dtype() == DType::Float32 && !is_constant(operand) && found[eps].rank() == 0 &&
                along.axes == Ints{operand.rank() - 1} && along.keeps_axes,
            "it is no norm of float32 rows");
    require(!count ||
                (found[*count].rank() == 0 && operand.size(-1).is_static() &&
                 is_exactly(found[*count], static_cast<double>(operand.size(-1).constant_term()))),
            "it takes no mean");
    return call("aten::rms_norm",
                {operand, Shape{operand.size(-1)}, {}, fixed_value(found[eps], "`eps`")});
  };
  const Pattern root = Pattern::call("aten::sqrt", {mean + eps});
  const Pattern factor = Pattern::either(
      {Pattern::call("aten::rsqrt", {mean + eps}), Pattern::call("aten::reciprocal", {root})});
  fusions.add((x * factor).among_others(), norm);
  fusions.add(x / root, norm);
  const Pattern gain = Pattern::any();
  fusions.add(gain * x / root, [=](const Found& found) { return norm(found) * found[gain]; });
}

}  // namespace

void add_rms_norm_fusions(Fusions& fusions) {
  const Pattern x = Pattern::any();
  const Pattern count = Pattern::constant();
  const Pattern square = Pattern::either({pow(x, 2), x * x});
  const Pattern mean = Pattern::call("aten::mean.dim", {square});
  const Pattern sum = Pattern::call("aten::sum.dim_IntList", {square});
  add_spellings(fusions, x, mean, mean, std::nullopt);
  add_spellings(fusions, x, sum, sum / count, count);

  const Pattern gain = Pattern::any();
  const Pattern norm = Pattern::call("aten::rms_norm");
  fusions.add(norm * gain, [=](const Found& found) -> MaybeTensor {
    Args args = found.call(norm).args;
    const calls::Norm given(args);
    if (!given.weight.is_none() || Arg(found[gain].shape()) != given.normalized_shape)
      return std::nullopt;
    given.weight = found[gain];
    return call("aten::rms_norm", args);
  });
}

}  // namespace pt2c
