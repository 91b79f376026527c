#include <gtest/gtest.h>

#include <numeric>

#include "archive/pickle.h"
#include "pt2/importer.h"
#include "pt2c/error.h"

namespace pt2c {
namespace {

using namespace std::string_view_literals;

/// Each element is its own position, modulo what every dtype holds.
Constant counting(DType dtype, const Ints& sizes) {
  std::vector<Element> elements(product(to_shape(sizes)).constant_term());
  for (size_t i = 0; i < elements.size(); ++i)
    elements[i] = Element::of_integer(static_cast<int64_t>(i % 127));
  return Constant::from_elements(dtype, sizes, elements);
}

TEST(Constant, StreamsATranspositionOfAnyWidthAcrossChunks) {
  constexpr size_t kRows = 531;
  constexpr size_t kColumns = 277;
  for (const DType dtype : {DType::Int8, DType::Int16, DType::Float32, DType::Int64}) {
    const std::vector<Element> streamed =
        counting(dtype, {kRows, kColumns}).permuted({1, 0})->elements();
    ASSERT_EQ(streamed.size(), kRows * kColumns);
    for (size_t i = 0; i < streamed.size(); ++i) {
      ASSERT_EQ(streamed[i].real, (i % kRows * kColumns + i / kRows) % 127)
          << to_string(dtype) << " " << i;
    }
  }
}

TEST(Constant, ScalesEachChannelAcrossChunks) {
  constexpr size_t kPerChannel = 50'001;
  const std::vector<Element> streamed =
      counting(DType::Float32, {3, kPerChannel}).scaled(0, {1, 2, 3}).elements();
  for (size_t i = 0; i < 3 * kPerChannel; ++i)
    ASSERT_EQ(streamed.at(i).real, i % 127 * (i / kPerChannel + 1));
}

TEST(Constant, TransformsFollowTheirAxisThroughViews) {
  const Constant scaled =
      counting(DType::Int8, {3, 4, 5}).cast_to(DType::Float32).scaled(1, {1, 10, 100, 1000});
  const Constant view = *scaled.permuted({2, 0, 1})->sliced(2, 1, 2, 2)->sliced(0, 3, 2, 1);
  const std::vector<Element> streamed = view.elements();
  ASSERT_EQ(view.sizes, (Ints{2, 3, 2}));
  for (size_t i = 0; i < streamed.size(); ++i) {
    const size_t position = i / 2 % 3 * 20 + (1 + i % 2 * 2) * 5 + 3 + i / 6;
    EXPECT_EQ(streamed[i].real, position * (i % 2 == 0 ? 10 : 1000)) << i;
  }
  // Once the scaled axis is merged with another, no view can follow it.
  EXPECT_EQ(scaled.reshaped({12, 5})->bytes(), scaled.bytes());
  EXPECT_FALSE(scaled.reshaped({12, 5})->permuted({1, 0}));
}

TEST(Constant, AStridedViewIsReshapedWhereItsAxesAreEvenlySpaced) {
  const Constant view = *counting(DType::Int16, {4, 3, 6}).permuted({2, 0, 1});
  for (const Ints& sizes : {Ints{2, 3, 12}, Ints{6, 1, 2, 6}, Ints{1, 6, 12, 1}})
    EXPECT_EQ(view.reshaped(sizes).value().bytes(), view.bytes());
  EXPECT_FALSE(view.reshaped({24, 3}));
}

TEST(Constant, FlippingTheSignMovesEachCodeBy128) {
  const Constant flipped = counting(DType::Int8, {2}).with_sign_flipped();
  EXPECT_EQ(flipped.dtype, DType::UInt8);
  EXPECT_EQ(flipped.elements()[1].integer, 129);
}

TEST(Constant, AViewMustLieInsideItsStorage) {
  const StoragePtr storage = counting(DType::Float32, {6}).storage;
  EXPECT_EQ(Constant::view_of(storage, DType::Float32, {2}, {3}, 2, "w").elements()[1].real, 5);
  EXPECT_THROW(Constant::view_of(storage, DType::Float32, {2}, {3}, 3, "w"), Error);
  EXPECT_THROW(Constant::view_of(storage, DType::Float32, {2}, {-1}, 3, "w"), Error);
  EXPECT_THROW(Constant::view_of(storage, DType::Float32, {3}, {INT64_MAX}, 0, "w"), Error);
}

TEST(Pickle, RecordsACallWithoutMakingIt) {
  const Pickle pickle(
      as_bytes("\x80\x02"
               "cbuiltins\nprint\nU\x02hi\x85R."sv));
  EXPECT_EQ(pickle.root().kind, Pickle::Kind::Call);
  EXPECT_EQ(pickle.item(pickle.root(), 0).text, "print");
  EXPECT_EQ(pickle.item(pickle.item(pickle.root(), 1), 0).text, "hi");
}

TEST(Pickle, RefusesWhatIsMalformed) {
  for (const std::string_view bytes : {""sv, "."sv, "t."sv, "h\x01."sv, "U\x09short."sv, "Ni"sv}) {
    EXPECT_THROW(Pickle(as_bytes(bytes)), Error) << bytes;
  }
}

std::map<std::string_view, std::string> weights_of(const Program& program) {
  std::map<std::string_view, std::string> weights;
  for (const Input& input : program.inputs) {
    const ValueId id = input.value.value();
    if (input.is_weight()) weights[program.graph[id].name] = program.graph.constant_of(id)->bytes();
  }
  return weights;
}

TEST(Archive, EveryLayoutHoldsTheSameWeights) {
  const Program newest = import_program(std::make_shared<InputFile>("archives/torch-2.14.1.pt2"));
  ASSERT_EQ(weights_of(newest).size(), 8);
  for (const std::string version : {"2.6.0", "2.7.1", "2.8.0", "2.9.1", "2.10.0"}) {
    const Program program =
        import_program(std::make_shared<InputFile>("archives/torch-" + version + ".pt2"));
    EXPECT_TRUE(program.defects.empty()) << version;
    EXPECT_TRUE(weights_of(program) == weights_of(newest)) << version;
  }
}

TEST(Archive, AFlippedBitInAWeightIsFoundWhenItIsRead) {
  const auto file = std::make_shared<InputFile>("archives/torch-2.14.1.pt2");
  const Program intact = import_program(file);
  std::string bytes = file->contents();
  const Constant& weight = *intact.graph.constant_of(intact.inputs[0].value.value());
  bytes[weight.storage->range_in_source().offset] ^= 1;
  const Program damaged = import_program(std::make_shared<InputFile>("damaged", bytes));
  EXPECT_THROW(weights_of(damaged), Error);
}

}  // namespace
}  // namespace pt2c
