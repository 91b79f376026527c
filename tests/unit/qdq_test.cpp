// The `Upstream` tests each hold a mistake of ExecuTorch's backends/nxp/backend/edge_helper.py.

#include "pt2c/qdq.h"

#include <gtest/gtest.h>

#include <cstdlib>

#include "ir/text_form.h"

namespace pt2c {
namespace {

using Names = std::vector<std::string>;
using Numbers = std::vector<double>;

/// `Q` and `DQ` stand for the operators' long names, and `...` for the range of int8.
QdqGraph graph_of(std::string text) {
  for (const auto& [brief, full] : {std::pair<std::string, std::string>{"= Q", "= @quantize_per"},
                                    {"= DQ", "= @dequantize_per"},
                                    {"@", "quantized_decomposed::"},
                                    {"...", "-128, 127, int8"}}) {
    for (size_t at = 0; (at = text.find(brief, at)) != std::string::npos;) {
      text.replace(at, brief.size(), full);
    }
  }
  return QdqGraph(Model(std::make_shared<Program>(parse_program(text))));
}

/// With `x` from -8 to 7.9375, and `y` as the output.
QdqGraph on_x(const std::string& nodes) {
  return graph_of(
      "input %codes: int8[1, 3]\n%x: float32[1, 3] = DQ_tensor(%codes, 0.0625, 0, ...)\n" + nodes +
      "\noutput %y");
}

bool is_no_op(const std::string& call, const std::string& weights = "") {
  return on_x(weights + "\n%y: float32[1, 3] = " + call).no_op("y").has_value();
}

constexpr const char* kLayer = R"(
  input %x: float32[1, 2, 2, 2] strides [8, 1, 4, 2]
  parameter %stored: int8[2, 2, 1, 1] = [1, 2, 3, 4]
  %w: float32[2, 2, 1, 1] = DQ_tensor(%stored, 0.5, 1, ...)
  %q: int8[1, 2, 2, 2] = Q_tensor(%x, 0.1, 3, ...)
  %dq: float32[1, 2, 2, 2] = DQ_tensor(%q, 0.1, 3, ...)
  %conv: float32[1, 2, 2, 2] = aten::conv2d(%dq, %w)
  %relu: float32[1, 2, 2, 2] = aten::relu_(%conv)
  %q1: int8[1, 2, 2, 2] = Q_tensor(%relu, 0.2, 0, ...)
  %a: float32[1, 2, 2, 2] = DQ_tensor(%q1, 0.2, 0, ...)
  %b: float32[1, 2, 2, 2] = DQ_tensor(%q1, 0.2, 0, ...)
  %q2: int8[1, 2, 2, 2] = Q_tensor(%b, 0.4, 0, ...)
  %c: float32[1, 2, 2, 2] = DQ_tensor(%q2, 0.4, 0, ...)
  %cat: float32[2, 2, 2, 2] = aten::cat([%a, %c])
  output %cat)";

TEST(Qdq, DescribesOperands) {
  const QdqGraph graph = graph_of(kLayer);
  const QdqGraph::Tensor weight = graph.operand("conv", "weight").value();
  EXPECT_EQ(weight.name, "w");
  EXPECT_EQ(weight.sizes.size(), 4U);
  EXPECT_TRUE(weight.has_fixed_shape && weight.is_effectively_static && !weight.is_static);
  EXPECT_TRUE(graph.tensor("stored").value().is_static);
  EXPECT_TRUE(graph.tensor("x").value().is_channels_last);
  EXPECT_FALSE(graph.tensor("cat").value().is_channels_last);
  EXPECT_EQ(graph.operand("cat", 0, 1).value().name, "c");
  EXPECT_EQ(graph.result("q").value().dtype, "int8");
  EXPECT_FALSE(graph.operand("conv", "bias") || graph.operand("conv", 99) ||
               graph.operand("cat", 0, 2) || graph.operand("nowhere", 0) || graph.data("x"));
  EXPECT_EQ(graph.data("w"), (Numbers{0, 0.5, 1, 1.5}));
}

TEST(Qdq, WalksPastQuantisation) {
  const QdqGraph graph = graph_of(kLayer);
  EXPECT_EQ(graph.producer("c"), "relu");
  EXPECT_EQ(graph.producer("w"), "stored");
  EXPECT_EQ(graph.parent("c"), "b");
  EXPECT_EQ(graph.parent("dq"), "x");
  EXPECT_EQ(graph.cluster("conv"), (Names{"w", "dq", "conv", "relu", "q1"}));
  EXPECT_FALSE(graph.parent("w") || graph.users("conv") || graph.cluster("cat") ||
               graph.cluster("relu") || graph.cluster("q") || graph.producer("nowhere"));
}

TEST(Qdq, AWeightThatIsWrittenThroughAViewIsNotStatic) {
  const std::string weight = "buffer %w: float32[3] = [1, 1, 1]\n";
  EXPECT_TRUE(is_no_op("aten::mul.Tensor(%x, %w)", weight));
  EXPECT_FALSE(is_no_op("aten::mul.Tensor(%x, %w)",
                        weight + "%v: float32[1] = aten::slice.Tensor(%w, 0, 0, 1)\n"
                                 "%z: float32[1] = aten::zero_(%v)"));
}

TEST(Qdq, AWriteInPlaceEndsWhatQuantisationPromises) {
  EXPECT_TRUE(is_no_op("aten::clamp(%x, -8, 8)"));
  EXPECT_FALSE(is_no_op("aten::clamp(%x, -8, 8)",
                        "%v: float32[3] = aten::view(%x, [3])\n"
                        "%z: float32[3] = aten::mul_.Tensor(%v, 9)"));
}

TEST(Qdq, RejectsAGraphThatIsNotWellFormed) {
  EXPECT_THROW(on_x("%y: float32[1, 3] = aten::relu(%x, 1, 2)"), Error);
}

TEST(Upstream, SubtractsTheZeroPointInEightBits) {
  const std::string one =
      "buffer %c: int8[1] = [127]\n%w: float32[1] = DQ_tensor(%c, 0.00392156862745098, -128, ...)";
  const std::string far =
      "buffer %c: int8[1] = [-128]\n%w: float32[1] = DQ_tensor(%c, 1.0, 127, ...)";
  EXPECT_TRUE(is_no_op("aten::mul.Tensor(%x, %w)", one));
  EXPECT_FALSE(is_no_op("aten::mul.Tensor(%x, %w)", far));
  EXPECT_EQ(on_x(far + "\n%y: float32[1] = aten::neg(%w)").data("w"), Numbers{-255});
}

TEST(Upstream, CannotDequantisePerChannel) {
  const QdqGraph graph = graph_of(R"(
    buffer %c: int8[2, 2] = [3, 3, 3, 3]
    buffer %scales: float32[2] = [0.5, 0.25]
    buffer %zeros: int64[2] = [1, -1]
    input %x: float32[2, 2]
    %rows: float32[2, 2] = DQ_channel(%c, %scales, None, 0, ...)
    %columns: float32[2, 2] = DQ_channel(%c, %scales, None, -1, ...)
    %ones: float32[2, 2] = DQ_channel(%c, %scales, %zeros, 0, ...)
    %y: float32[2, 2] = aten::mul.Tensor(%x, %ones)
    output %y)");
  EXPECT_EQ(graph.data("rows"), (Numbers{1.5, 1.5, 0.75, 0.75}));
  EXPECT_EQ(graph.data("columns"), (Numbers{1.5, 0.75, 1.5, 0.75}));
  EXPECT_EQ(graph.quantization("columns").value().axis, 1);
  EXPECT_EQ(graph.quantization("ones").value().zero_points, (std::vector<int64_t>{1, -1}));
  EXPECT_TRUE(graph.no_op("y"));
}

TEST(Upstream, DropsKeywordArguments) {
  const std::string zero = "buffer %zero: float32[1]";
  EXPECT_TRUE(is_no_op("aten::add.Tensor(%zero, %x)", zero));
  EXPECT_FALSE(is_no_op("aten::add.Tensor(%zero, %x, alpha=2)", zero));
  EXPECT_TRUE(is_no_op("aten::add.Tensor(%x, 5, alpha=0)"));
  const QdqGraph graph =
      on_x(zero + "\n%y: float32[1, 3] = aten::add.Tensor(other=%zero, self=%x)");
  EXPECT_EQ(graph.operand("y", 1).value().name, "zero");
}

TEST(Upstream, MissesABroadcastThatGrows) {
  EXPECT_FALSE(
      on_x("buffer %w: float32[2, 3]\n%y: float32[2, 3] = aten::add.Tensor(%x, %w)").no_op("y"));
}

TEST(Upstream, ReseedsTheGlobalGenerator) {
  std::srand(7);
  const auto undisturbed = std::rand();
  std::srand(7);
  EXPECT_TRUE(is_no_op("aten::mul.Tensor(%x, 1)"));
  EXPECT_EQ(std::rand(), undisturbed);
}

TEST(Upstream, LetsOneSampleDecide) {
  EXPECT_FALSE(is_no_op("aten::add.Tensor(%x, 1e-9)"));
  EXPECT_FALSE(is_no_op("aten::clamp(%x, -8, 7.9)"));
  EXPECT_TRUE(is_no_op("aten::clamp(%x, -8, 7.9375)"));
}

TEST(Upstream, LosesARepeatedOperand) {
  const QdqGraph graph = on_x("%y: float32[1, 3] = aten::add.Tensor(%x, %x)");
  EXPECT_EQ(graph.operand("y", 1).value().name, "x");
  EXPECT_FALSE(graph.no_op("y"));
}

TEST(Upstream, CrashesOnTheQuantisationOfAnInput) {
  const QdqGraph graph = graph_of(kLayer);
  EXPECT_FALSE(graph.quantization("x") || graph.quantization("conv"));
  EXPECT_EQ(graph.quantization("dq").value().scales, Numbers{0.1});
}

TEST(Upstream, IsRightThatOrderMattersInASubtraction) {
  const std::string zero = "buffer %zero: float32[1]";
  EXPECT_TRUE(is_no_op("aten::sub.Tensor(%x, %zero)", zero));
  EXPECT_FALSE(is_no_op("aten::sub.Tensor(%zero, %x)", zero));
  EXPECT_FALSE(is_no_op("aten::rsub.Scalar(%x, 0)") || is_no_op("aten::rsub.Scalar(%x, 1)"));
}

TEST(Upstream, IgnoresTheQuantisationAroundANoOp) {
  for (const std::string call : {"view(%x, [1, 3])", "clone(%x)", "add.Tensor(%x, 0)"}) {
    const std::string node = "%same: float32[1, 3] = aten::" + call + "\n%y: int8[1, 3] = ";
    const QdqGraph coarser = on_x(node + "Q_tensor(%same, 0.5, 0, ...)");
    EXPECT_TRUE(coarser.no_op("same") && coarser.requantizes("same")) << call;
    EXPECT_FALSE(on_x(node + "Q_tensor(%same, 0.0625, 0, ...)").requantizes("same")) << call;
  }
}

TEST(Upstream, CallsAChangeOfDimOrderANoOp) {
  const QdqGraph graph = graph_of(R"(
    input %x: float32[1, 2, 3, 3]
    %kept: float32[1, 2, 3, 3] = dim_order_ops::_clone_dim_order(%x, dim_order=[0, 1, 2, 3])
    %moved: float32[1, 2, 3, 3] strides [18, 1, 6, 2] =
        dim_order_ops::_clone_dim_order(%kept, dim_order=[0, 2, 3, 1])
    output %moved)");
  EXPECT_TRUE(graph.no_op("kept"));
  EXPECT_FALSE(graph.no_op("moved"));
}

TEST(Upstream, TakesAConstantBehindAPairForDynamic) {
  const std::string nearly_one = R"(
    constant %c: float32[1] = [1.1]
    %q: int8[1] = Q_tensor(%c, 0.5, 0, ...)
    %w: float32[1] = DQ_tensor(%q, 0.5, 0, ...))";
  EXPECT_TRUE(is_no_op("aten::mul.Tensor(%x, %w)", nearly_one));
}

TEST(Upstream, GivesUpOnIntegersAndSymbolicShapes) {
  const QdqGraph graph = graph_of(R"(
    symbol s0 in [2, 9]
    input %x: int32[s0, 3]
    %y: int32[s0, 3] = aten::add.Tensor(%x, 0)
    output %y)");
  EXPECT_TRUE(graph.no_op("y"));
  EXPECT_FALSE(graph.tensor("y").value().has_fixed_shape);
}

TEST(Upstream, LetsEmptyTensorsPass) {
  const QdqGraph graph =
      graph_of("input %x: float32[0, 3]\n%y: float32[0, 3] = aten::add.Tensor(%x, 5)\noutput %y");
  EXPECT_FALSE(graph.no_op("y"));
  EXPECT_FALSE(graph.tensor("y").value().has_fixed_shape);
}

TEST(Upstream, KnowsFewOperatorsThatCanBeNoOps) {
  for (const char* call : {"aten::div.Tensor(%x, 1)", "aten::constant_pad_nd(%x, [0, 0])",
                           "aten::mean.dim(%x, [0], True)", "aten::hardtanh(%x, -9, 9)"}) {
    EXPECT_TRUE(is_no_op(call)) << call;
  }
  EXPECT_FALSE(is_no_op("aten::constant_pad_nd(%x, [1, -1])"));
}

TEST(Upstream, KnowsNeitherTensorOverloadsNorATenUsers) {
  const QdqGraph graph = graph_of(R"(
    input %x: float32[2]
    buffer %scale: float64[1] = [0.25]
    buffer %zero: int64[1] = [-128]
    %q: int8[2] = Q_tensor.tensor(%x, %scale, %zero, ...)
    %dq: float32[2] = DQ_tensor.tensor(%q, %scale, %zero, ...)
    %y: float32[2] = aten::relu(%dq)
    output %y)");
  EXPECT_EQ(graph.quantization("q").value().scales, Numbers{0.25});
  EXPECT_EQ(graph.users("x"), Names{"y"});
  EXPECT_TRUE(graph.no_op("y"));
  EXPECT_EQ(graph_of(kLayer).users("relu"), (Names{"q2", "cat"}));
}

TEST(Upstream, FailsOnTheShapeOfATuple) {
  const QdqGraph graph = on_x("%y: float32[1], %at: int64[1] = aten::max.dim(%x, 1)");
  EXPECT_TRUE(graph.result("y", 1).value().has_fixed_shape);
  EXPECT_FALSE(graph.result("y", 2));
}

}  // namespace
}  // namespace pt2c
