#include "pt2c/overload.h"

#include <gtest/gtest.h>

#include "api/conversion.h"
#include "formats/onnx/lower.h"
#include "ir/text_form.h"

namespace pt2c {
namespace {

using Values = std::vector<OnnxBuilder::Value>;

/// The lowered graph, or else why there is none.
std::string lowered(std::string_view text, std::vector<Overload> overloads,
                    std::optional<int> opset = {}) {
  ConvertOptions options;
  options.opset = opset;
  options.overloads = std::move(overloads);
  const onnx::LoweredModel model =
      onnx::lower(parse_program(text), Pipeline(all_formats()[0], {}, options, {}));
  std::string problems;
  for (const Finding& finding : model.lowered.findings) {
    problems += finding.message + "\n";
    for (const std::string& note : finding.notes) problems += note + "\n";
  }
  return problems.empty() ? print_program(model.lowered.program) : problems;
}

testing::AssertionResult mentions(const std::string& text, std::string_view part) {
  if (text.find(part) != std::string::npos) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "no `" << part << "` in:\n" << text;
}

/// Passes the tensor `x` to one node.
Overload as_node(std::string op, std::string signature, std::string node) {
  return {std::move(op), std::move(signature),
          [node](OnnxBuilder& onnx) { return onnx.emit(node, {onnx.input("x")}); }};
}

constexpr std::string_view kAdd = R"(
  input %a: float32[2]
  %y: float32[2] = aten::add.Tensor(%a, 3)
  output %y)";

constexpr std::string_view kCustom = R"(
  symbol s0 in [1, 16]
  input %a: float32[s0]
  %y: float32[s0] = demo::squash(x=%a)
  output %y)";

Values add_by_summing(OnnxBuilder& onnx) {
  return onnx.emit("Sum", {onnx.input("self"), onnx.input("other")});
}

TEST(Overload, WinsOverARuleAndGivesAScalarItsVariablesDType) {
  const std::string text = lowered(kAdd, {{"aten::add", "($T self, $T other)", add_by_summing}});
  EXPECT_TRUE(mentions(text, "onnx::Sum"));
}

TEST(Overload, LeavesToTheRulesWhatItDoesNotFit) {
  const Overload doubles{"aten::add", "($T self, $T other) $T=float64", add_by_summing};
  EXPECT_TRUE(mentions(lowered(kAdd, {doubles}), "onnx::Add"));
}

TEST(Overload, DropsNoArgumentInSilence) {
  constexpr std::string_view kScaled = R"(
    input %a: float32[2]
    %y: float32[2] = aten::add.Tensor(%a, %a, alpha=2)
    output %y)";
  const Overload plain{"aten::add", "($T self, $T other)", add_by_summing};
  EXPECT_TRUE(mentions(lowered(kScaled, {plain}), "onnx::Mul"));
}

TEST(Overload, HasItsOwnDefaultsAndChainsNodes) {
  const auto squash = [](OnnxBuilder& onnx) {
    const OnnxBuilder::Value x = onnx.input("x");
    const OnnxBuilder::Type type = onnx.type_of(x);
    const Values bent = onnx.emit("my::Bend", {x}, {{"by", *onnx.attribute("gain")}}, {type});
    return onnx.emit("Mul", {bent[0], onnx.constant(2, type.dtype)});
  };
  const std::string text = lowered(kCustom, {{"demo::squash", "($T x, float gain=1.5)", squash}});
  EXPECT_TRUE(mentions(text, "by=1.5"));
  EXPECT_TRUE(mentions(text, "float32[s0] = onnx::Mul"));
}

TEST(Overload, TheFirstThatFitsIsTaken) {
  Overload complex = as_node("demo::squash", "($T x)", "my::Complex");
  complex.is_complex = true;
  const std::string text =
      lowered(kCustom, {complex, as_node("demo::squash", "($T x)", "my::First"),
                        as_node("demo::squash", "($T x)", "my::Second")});
  EXPECT_TRUE(mentions(text, "my::First"));
}

TEST(Overload, ARefusalSaysWhyEachFailed) {
  const std::string text = lowered(kCustom, {as_node("demo::squash", "($T x) $T=int64", "Abs"),
                                             as_node("demo::squash", "($T x, int n)", "Abs"),
                                             as_node("demo::squash", "($T x)", "Squash")});
  EXPECT_TRUE(mentions(text, "`x` is float32, but must be int64"));
  EXPECT_TRUE(mentions(text, "nothing supplies `n`"));
  EXPECT_TRUE(mentions(text, "no standard operator Squash"));
}

TEST(Overload, ServesOnlyItsOpsets) {
  Overload recent = as_node("demo::squash", "($T x)", "Tanh");
  recent.first_opset = 22;
  EXPECT_TRUE(mentions(lowered(kCustom, {recent}, 20), "it needs opset 22"));
  EXPECT_TRUE(mentions(lowered(kCustom, {recent}), "onnx::Tanh"));
}

TEST(Overload, IsHeldToTheRecordedType) {
  EXPECT_TRUE(mentions(lowered(kCustom, {as_node("demo::squash", "($T x)", "IsNaN")}),
                       "float32[s0] is expected"));
}

TEST(Overload, AMalformedOneIsAnError) {
  EXPECT_THROW(lowered(kCustom, {as_node("demo::squash", "($T x", "Abs")}), Error);
  EXPECT_THROW(lowered(kCustom, {{"demo::squash", "($T x)", {}}}), Error);
}

}  // namespace
}  // namespace pt2c
