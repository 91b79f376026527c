#include "ir/builder.h"

#include <gtest/gtest.h>

#include "ir/program.h"
#include "ir/tied_weights.h"

namespace pt2c {
namespace {

/// Enough that a search through everything earlier would stand out in the time of the tests.
constexpr int64_t kMany = 50'000;

/// Lowers nothing, so that only the sharing is left.
class PlainBuilder final : public Builder {
 public:
  using Builder::Builder;

  Tensors call(const Operator& /*op*/, Args /*args*/) override { return {}; }
  Tensors primitive(const Operator& op, Args args, Types results) override {
    return emit({&op, std::move(args)}, results);
  }
  const Args* made_by(std::string_view /*op*/, Tensor /*x*/) const override { return nullptr; }
};

class BuilderTest : public testing::Test {
 protected:
  Constant element_at(int64_t index) const { return *flat.sliced(0, index, 1, 1); }

  Program program{Graph(std::make_shared<Context>())};
  PlainBuilder builder{program.graph};
  Constant flat = Constant::from_bytes(DType::Int8, {kMany}, std::string(kMany, 'x'));
};

TEST_F(BuilderTest, SharesANodeOnlyWhileItIsInScope) {
  const Tensor x = builder.input({});
  const auto sine = [&] { return primitive("aten::sin", {x}, {}); };
  for (int64_t i = 0; i < kMany; ++i) {
    builder.block({}, [&](const Tensors& /*inputs*/) { return Tensors{sine(), sine()}; });
  }
  EXPECT_EQ(program.graph.node_count(), size_t{kMany});
  EXPECT_TRUE(sine().is(sine()));
  EXPECT_EQ(program.graph.main().nodes.size(), 1U);
}

TEST_F(BuilderTest, TellsManyViewsOfOneStorageApart) {
  for (int64_t i = 0; i < kMany; ++i) builder.constant(element_at(i));
  EXPECT_EQ(builder.constant(element_at(7)).id().index, 7U);
  EXPECT_EQ(program.graph.value_count(), size_t{kMany});
}

TEST_F(BuilderTest, OnlyEqualViewsAreTiedWeights) {
  for (int64_t i = 0; i <= kMany; ++i) {
    const ValueId id = program.graph.add_constant(element_at(i % kMany));
    program.inputs.push_back({Input::Role::Parameter, "w", id});
  }
  const std::vector<StoredWeight> weights = stored_weights(program);
  EXPECT_EQ(weights.at(kMany - 1).tied_to, nullptr);
  EXPECT_EQ(weights.at(kMany).tied_to, &program.inputs.front());
}

TEST_F(BuilderTest, EachSymbolOfTheInputsIsListedOnce) {
  DimPool& dims = builder.context().dims;
  const Dim batch = dims.symbol("batch");
  for (int64_t i = 0; i < kMany; ++i) {
    const Tensor x = builder.input({DType::Float32, {batch, dims.fresh_symbol({})}});
    program.inputs.push_back({Input::Role::User, "x", x.id()});
  }
  const std::vector<const Atom*> symbols = input_symbols(program);
  ASSERT_EQ(symbols.size(), size_t{kMany + 1});
  EXPECT_EQ(symbols.front(), batch.as_symbol());
}

}  // namespace
}  // namespace pt2c
