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
  Constant weight = counting(DType::Float32, {3, kPerChannel});
  weight.channel_scales = std::make_shared<std::vector<float>>(std::vector<float>{1, 2, 3});
  const std::vector<Element> streamed = weight.elements();
  for (size_t i = 0; i < 3 * kPerChannel; ++i)
    ASSERT_EQ(streamed.at(i).real, i % 127 * (i / kPerChannel + 1));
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
