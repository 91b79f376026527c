// Attention, where a model spells out its formula.

#include "ops/nn/attention_operands.h"
#include "passes/fusions/fusions.h"

namespace pt2c {
namespace {

/// What happens to the products of queries and keys before the softmax.
struct Scores {
  Tensor products;
  double scale = 1;
  MaybeTensor bias = {};
};

/// Takes off the last step of `scores.products`, if it is a factor, a summand or a mask.
bool take_off_step(const Found& found, Scores& scores) {
  const Dispatcher::Call* call = Dispatcher::current().producer_of(scores.products);
  if (call == nullptr || !found.has_one_user(scores.products)) return false;
  const std::string_view op = call->op->name;
  const auto operand = [&](size_t i) { return tensor_of(call->args[i]); };
  const auto add = [&](Tensor bias) {
    bias = bias * scores.scale;
    scores.bias = scores.bias ? *scores.bias + bias : bias;
  };
  Tensor inner;
  if (op == "aten::mul.Tensor" || op == "aten::div.Tensor") {
    const size_t factor = op == "aten::mul.Tensor" && known_value(operand(0)) ? 0 : 1;
    const double value = fixed_value(operand(factor), "the scale");
    require(value > 0 && std::isfinite(value), "the scale is not positive");
    scores.scale *= op == "aten::mul.Tensor" ? value : 1 / value;
    inner = operand(1 - factor);
  } else if (op == "aten::add.Tensor") {
    inner = operand(0);
    add(operand(1));
  } else if (op == "aten::where.self") {
    const bool fills_first = is_exactly(operand(1), -INFINITY);
    require(fills_first || is_exactly(operand(2), -INFINITY), "it masks with a number");
    const Tensor zero = cast(0, DType::Float32);
    add(fills_first ? where(operand(0), -INFINITY, zero) : where(operand(0), zero, -INFINITY));
    inner = operand(fills_first ? 2 : 1);
  } else {
    return false;
  }
  require(inner.type() == scores.products.type(), "the scores are broadcast");
  scores.products = inner;
  return true;
}

}  // namespace

void add_attention_fusions(Fusions& fusions) {
  const Pattern logits = Pattern::any();
  const Pattern value = Pattern::any();
  const Pattern weights = Pattern::call("aten::_softmax", {logits});
  fusions.add(
      Pattern::call("aten::matmul", {weights, value}), [=](const Found& found) -> MaybeTensor {
        const int64_t axis = found.call(weights).args[1].dim().constant_term();
        if (found[logits].rank() != 4 || found[logits].dtype() != DType::Float32 ||
            (axis != 3 && axis != -1))
          return std::nullopt;
        Scores scores{found[logits]};
        while (take_off_step(found, scores)) {
        }
        const Dispatcher::Call* product = Dispatcher::current().producer_of(scores.products);
        require(product != nullptr && product->op->name == "aten::matmul" &&
                    found.has_one_user(scores.products),
                "its scores are no product");
        const Tensor query = tensor_of(product->args[0]);
        const Tensor key = tensor_of(product->args[1]);
        for (const Tensor each : {query, key, found[value]}) {
          require(each.rank() == 4 &&
                      same(sizes_between(each, 0, 2), sizes_between(found[logits], 0, 2)),
                  "its heads are broadcast");
        }
        const Tensor y = call(
            "aten::scaled_dot_product_attention",
            {query, transpose(key, 2, 3), found[value], scores.bias, 0.0, false, scores.scale});
        // The operator gives zeros for a query that sees no key, and a softmax NaN.
        if (!scores.bias || !may_hide_a_whole_row(*scores.bias)) return y;
        return y + where(any(*scores.bias != -INFINITY, {-1}, true), cast(0, y.dtype()), NAN);
      });
}

}  // namespace pt2c
