#include "pt2c/check.h"

#include <gtest/gtest.h>

#include "ir/text_form.h"
#include "schema/out_variant.h"
#include "verify/edge.h"

namespace pt2c {
namespace {

Model model_of(std::string_view text) {
  return Model(std::make_shared<Program>(parse_program(text)));
}

constexpr std::string_view kModel = R"(
  symbol s0 in [1, 8]
  input %x: float64[s0, 2]
  %a: float64[s0, 2] = aten::relu(%x) at "model.py":1
  %b: float64[s0, 2] = aten::selu(%a) at "model.py":2
  %c: float32[s0, 2] = aten::_to_copy(%b, dtype=float32) at "model.py":3
  %d: float32[s0, 2] = aten::relu(%c) at "model.py":4
  output %d)";

Dialect without_doubles() {
  const auto objection = [](const Call& call) -> std::optional<std::string> {
    const Call::Tensor& self = call.arguments.at(0).tensors.at(0);
    EXPECT_EQ(call.arguments[0].name, "self");
    EXPECT_EQ(self.sizes, (std::vector<std::optional<int64_t>>{std::nullopt, 2}));
    return self.dtype == "float64" ? std::optional("the chip has no float64") : std::nullopt;
  };
  return {"chip", "CHIP1", objection, "core"};
}

TEST(Check, AsksACallersDialectAboutWhatItsBaseAccepts) {
  const CheckResult result = check(model_of(kModel), without_doubles());
  EXPECT_FALSE(result.fits);
  ASSERT_EQ(result.diagnostics.size(), 2U);
  EXPECT_EQ(result.diagnostics[0].code, "E0204");
  EXPECT_EQ(result.diagnostics[1].code, "CHIP1");
  EXPECT_EQ(result.diagnostics[1].target, "chip");
  EXPECT_EQ(result.diagnostics[1].nodes, (std::vector<std::string>{"a", "c"}));
}

TEST(Check, LevelsChangeNeitherTheVerdictNorTheUnsupportedOperators) {
  CheckOptions options;
  options.levels.ignore = {"E0204", "CHIP1"};
  const CheckResult result = check(model_of(kModel), without_doubles(), options);
  EXPECT_TRUE(result.ok());
  EXPECT_FALSE(result.fits);
  EXPECT_EQ(result.unsupported.size(), 3U);
}

TEST(Check, RejectsAnUnknownTarget) { EXPECT_THROW(check(model_of(kModel), "tpu"), Error); }

TEST(EdgeRows, TheNearestRowKeepsEveryValue) {
  const Program program = parse_program("input %a: float16[2]\ninput %b: float32[2]");
  const Args tensors{program.inputs[0].value, program.inputs[1].value};
  const std::optional<EdgeMisfit> misfit =
      edge_misfit(*torch_operators().find("aten::mm"), tensors, {DType::Float32}, program.graph);
  ASSERT_TRUE(misfit);
  ASSERT_EQ(misfit->arguments.size(), 1U);
  EXPECT_EQ(misfit->arguments[0].index, 0U);
  EXPECT_EQ(misfit->arguments[0].dtype, DType::Float32);
  EXPECT_TRUE(misfit->results.empty());
}

TEST(OutVariant, IsFoundBySchemaAndNotByName) {
  const auto variant_of = [](std::string_view name) {
    const Operator* out = out_variant_of(*torch_operators().find(name));
    return out != nullptr ? out->name : "none";
  };
  EXPECT_EQ(variant_of("aten::max.dim"), "aten::max.dim_max");
  EXPECT_EQ(variant_of("aten::full"), "aten::full.out");
  EXPECT_EQ(variant_of("aten::view"), "none");
}

}  // namespace
}  // namespace pt2c
