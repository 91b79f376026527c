// Holds each pass to the graph before it, by running both.

#include <gtest/gtest.h>

#include <cmath>

#include "formats/registry.h"
#include "ir/text_form.h"
#include "kernels/matrices.h"
#include "run/execution.h"
#include "run/target.h"

namespace pt2c {
namespace {

Array wavy(const Ints& sizes, float phase = 0) {
  const Array x(DType::Float32, sizes);
  for (int64_t i = 0; i < x.numel(); ++i)
    x.floats()[i] = std::sin(static_cast<float>(i * i % 97) + phase);
  return x;
}

Arrays outputs_of(const Program& program) {
  Execution::Call call;
  for (const Input* input : given_inputs(program)) {
    const Shape& shape = program.graph.type_of(input->value.value()).shape;
    Ints sizes;
    for (const Dim size : shape) sizes.push_back(size.static_value().value_or(3));
    call.inputs.push_back(wavy(sizes, static_cast<float>(call.inputs.size())));
  }
  return Execution(program, {&call, 1}).finish()[0];
}

float largest_difference(const Array& a, const Array& b) {
  if (a.sizes() != b.sizes()) return INFINITY;
  float largest = 0;
  for (int64_t i = 0; i < a.numel(); ++i) {
    const float difference = std::fabs(a.floats()[i] - b.floats()[i]);
    largest = difference <= largest ? largest : difference;
  }
  return largest;
}

constexpr std::string_view kNetwork = R"(
symbol s0 in [1, 8]
input %x: float32[s0, 2, 6, 6]
constant %w: float32[2, 2, 1, 2] = [0.5, -1, 0.25, 2, -0.75, 1.5, 1, -0.5]
constant %b: float32[2] = [0.1, -0.2]
constant %v: float32[2] = [0.5, 2]
%conv: float32[s0, 2, 6, 5] = aten::conv2d(%x, %w, %b)
%norm: float32[s0, 2, 6, 5] = aten::batch_norm(%conv, %v, %b, %b, %v, False, 0.1, 1e-05, False)
%relu: float32[s0, 2, 6, 5] = aten::relu_(%norm)
%pool: float32[s0, 2, 3, 2] = aten::max_pool2d(%relu, [2, 2])
%mixed: float32[s0, 2, 3, 2] = aten::scaled_dot_product_attention(%pool, %pool, %pool)
%gelu: float32[s0, 2, 3, 2] = aten::gelu(%mixed)
output %gelu
)";

TEST(Executor, EachPassKeepsTheOutputs) {
  const Program source = parse_program(kNetwork);
  const Array expected = outputs_of(canonicalise_to_run(source).program)[0];
  std::set<std::string> seen;
  for (const Format& format : all_formats()) {
    const auto compare = [&](std::string_view pass, const Program& program) {
      if (pass == kLastPass || pass == "delegate") return;
      seen.emplace(pass);
      EXPECT_LT(largest_difference(outputs_of(program)[0], expected), 1e-5) << format.name << pass;
    };
    compile(format, {{"", &source}}, {}, {.after_pass = compare});
  }
  for (const char* pass : {"canonicalise", "layout", "fuse"}) EXPECT_TRUE(seen.contains(pass));
}

TEST(Executor, BothSetsOfInstructionsMultiplyAlike) {
  const auto [a, b] = std::pair(wavy({37, 50}), wavy({29, 50}, 1));
  const auto [best, baseline] = std::pair(zeros({37, 29}), zeros({37, 29}));
  add_product(matrix_of(best), matrix_of(a), matrix_of(b), Transposed::Right);
  kBaselineArithmetic.add_product(matrix_of(baseline), matrix_of(a), matrix_of(b),
                                  Transposed::Right, 1);
  EXPECT_LT(largest_difference(best, baseline), 1e-4);
  float first = 0;
  for (int64_t k = 0; k < 50; ++k) first += a.floats()[k] * b.floats()[k];
  EXPECT_NEAR(best.floats()[0], first, 1e-4);
}

}  // namespace
}  // namespace pt2c
