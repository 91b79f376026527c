// The `_foreach` operators, which apply an elementwise one to each item of their lists.

#include "ops/ops.h"
#include "schema/operator.h"

namespace pt2c {
namespace {

/// The operator for one item. Its name without the overload is also that of the `_foreach` one.
constexpr std::string_view kElementwise[] = {
    "abs",
    "acos",
    "add.Tensor",
    "addcdiv",
    "addcmul",
    "asin",
    "atan",
    "ceil",
    "clamp_max.Tensor",
    "clamp_min.Tensor",
    "cos",
    "cosh",
    "div.Tensor",
    "erf",
    "erfc",
    "exp",
    "expm1",
    "floor",
    "frac",
    "lerp.Tensor",
    "lgamma",
    "log",
    "log10",
    "log1p",
    "log2",
    "maximum",
    "minimum",
    "mul.Tensor",
    "neg",
    "pow.Tensor_Tensor",
    "reciprocal",
    "round",
    "rsqrt",
    "sigmoid",
    "sign",
    "sin",
    "sinh",
    "sqrt",
    "sub.Tensor",
    "tan",
    "tanh",
    "trunc",
};

/// An argument that is no list goes to every call.
Tensors apply_to_each(std::string_view name, Args args) {
  while (args.back().is_none()) args.pop_back();
  const size_t count = args[args[0].is(Arg::Kind::List) ? 0 : 1].items().size();
  Tensors results;
  for (size_t i = 0; i < count; ++i) {
    Args own;
    for (const Arg& arg : args) {
      require(!arg.is(Arg::Kind::List) || arg.items().size() == count,
              "its lists differ in length");
      own.push_back(arg.is(Arg::Kind::List) ? arg.items()[i] : arg);
    }
    const bool is_scalar_power = name.starts_with("pow") && own[1].is_number();
    results.push_back(
        call(is_scalar_power ? "aten::pow.Tensor_Scalar" : "aten::" + std::string(name), own));
  }
  return results;
}

}  // namespace

void add_pointwise_foreach_rules(RuleSet& rules) {
  for (const std::string_view name : kElementwise) {
    const auto rule = [name](const Arg& a, const Arg& b, const Arg& c, const Arg& d) {
      return apply_to_each(name, {a, b, c, d});
    };
    const std::string family = "aten::_foreach_" + std::string(name.substr(0, name.find('.')));
    for (const Operator* op : torch_operators().overloads_of(family)) {
      // `addcmul.Tensor` and `addcdiv.Tensor` pack the factors of all items into one tensor.
      const bool packs_factors = name.starts_with("addc") && op->overload() == "Tensor";
      if (!op->overload().ends_with("out") && !packs_factors) rules.add(op->name, rule);
    }
  }
}

}  // namespace pt2c
