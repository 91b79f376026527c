#include "onnx/op.h"

namespace pt2c::onnx {
namespace {

struct Row {
  std::string_view op;
  std::string_view type;
};

constexpr Row kUnary[] = {
    {"aten::abs", "Abs"},     {"aten::acos", "Acos"},       {"aten::acosh", "Acosh"},
    {"aten::asin", "Asin"},   {"aten::asinh", "Asinh"},     {"aten::atan", "Atan"},
    {"aten::atanh", "Atanh"}, {"aten::ceil", "Ceil"},       {"aten::cos", "Cos"},
    {"aten::cosh", "Cosh"},   {"aten::erf", "Erf"},         {"aten::exp", "Exp"},
    {"aten::floor", "Floor"}, {"aten::isinf", "IsInf"},     {"aten::isnan", "IsNaN"},
    {"aten::log", "Log"},     {"aten::logical_not", "Not"}, {"aten::neg", "Neg"},
    {"aten::round", "Round"}, {"aten::sigmoid", "Sigmoid"}, {"aten::reciprocal", "Reciprocal"},
    {"aten::sin", "Sin"},     {"aten::sinh", "Sinh"},       {"aten::sqrt", "Sqrt"},
    {"aten::tan", "Tan"},     {"aten::tanh", "Tanh"},
};

constexpr Row kBinary[] = {
    {"aten::add.Tensor", "Add"}, {"aten::sub.Tensor", "Sub"},        {"aten::mul.Tensor", "Mul"},
    {"aten::div.Tensor", "Div"}, {"aten::pow.Tensor_Tensor", "Pow"}, {"aten::eq.Tensor", "Equal"},
    {"aten::lt.Tensor", "Less"}, {"aten::le.Tensor", "LessOrEqual"}, {"aten::logical_and", "And"},
    {"aten::logical_or", "Or"},  {"aten::logical_xor", "Xor"},
};

Tensor divide(Tensor a, Tensor b, std::optional<std::string_view> rounding) {
  require(rounding == "trunc", "Div rounds integers toward zero");
  return Op("Div", {a, b}).result();
}

Tensor convert(Tensor x, DType dtype) { return Op("Cast", {x}).with("to", dtype).result(); }

}  // namespace

void add_pointwise_rules(RuleSet& rules) {
  for (const Row& row : kUnary)
    rules.add(row.op, [&row](Tensor x) { return Op(row.type, {x}).result(); });
  for (const Row& row : kBinary) {
    rules.add(row.op, [&row](Tensor a, Tensor b) { return Op(row.type, {a, b}).result(); });
  }
  rules.add("aten::maximum", [](Tensor a, Tensor b) {
    return Op("Max", {Tensors{a, b}}).result();
  });
  rules.add("aten::minimum", [](Tensor a, Tensor b) {
    return Op("Min", {Tensors{a, b}}).result();
  });
  rules.add("aten::div.Tensor_mode", divide).only(kIntegers, "self other");
  rules.add("aten::fmod.Tensor", [](Tensor a, Tensor b) { return a - truncated_div(a, b) * b; })
      .only(kIntegers);
  rules
      .add("aten::fmod.Tensor",
           [](Tensor a, Tensor b) {
             return Op("Mod", {a, b}).with("fmod", 1).result();
           })
      .only(kFloats);
  rules.add("aten::where.self", [](Tensor test, Tensor a, Tensor b) {
    return Op("Where", {test, a, b}).result();
  });
  rules.add("aten::_to_copy", convert);
}

}  // namespace pt2c::onnx
