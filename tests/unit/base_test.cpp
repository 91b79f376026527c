#include <gtest/gtest.h>

#include <cmath>
#include <cstring>

#include "base/element.h"
#include "base/json_writer.h"
#include "base/text.h"

namespace pt2c {
namespace {

double rounded(DType dtype, double value) { return round_to(dtype, Element::of_real(value)).real; }

TEST(Element, EverySmallFloatSurvivesARoundTrip) {
  for (const DType dtype : {DType::Float16, DType::BFloat16, DType::Float8E4M3FN,
                            DType::Float8E4M3FNUZ, DType::Float8E5M2, DType::Float8E5M2FNUZ}) {
    for (uint32_t bits = 0; bits < 1U << (8 * info(dtype).bytes); ++bits) {
      const Element value = load_element(dtype, reinterpret_cast<const std::byte*>(&bits));
      uint32_t again = 0;
      store_element(dtype, value, reinterpret_cast<std::byte*>(&again));
      ASSERT_TRUE(again == bits || std::isnan(value.real)) << to_string(dtype) << " " << bits;
    }
  }
}

TEST(Element, RoundsAsPyTorchDoes) {
  EXPECT_EQ(rounded(DType::Float16, 2049), 2048);
  EXPECT_EQ(rounded(DType::Float16, 2051), 2052);
  EXPECT_EQ(rounded(DType::Float16, 65519), 65504);
  EXPECT_EQ(rounded(DType::Float16, 65520), INFINITY);
  EXPECT_EQ(rounded(DType::Float16, 0x1p-25), 0);
  EXPECT_EQ(rounded(DType::BFloat16, 257), 256);
  EXPECT_EQ(rounded(DType::Int32, -2.9), -2);
  EXPECT_EQ(round_to(DType::Int8, Element::of_integer(200)).integer, -56);
}

TEST(Element, RoundsALargeIntegerToFloat32Once) {
  // As a double, this lies halfway between two floats.
  constexpr int64_t kPastHalfway = (int64_t{1} << 60) + (int64_t{1} << 36) + 1;
  EXPECT_EQ(round_to(DType::Float32, Element::of_integer(kPastHalfway)).real, 0x1p60 + 0x1p37);
  EXPECT_EQ(round_to(DType::Float32, Element::of_integer(-kPastHalfway)).real, -0x1p60 - 0x1p37);
  EXPECT_EQ(round_to(DType::Float32, round_to(DType::UInt64, Element::of_integer(-1))).real,
            0x1p64);
}

TEST(DType, PromotesAsPyTorchDoes) {
  EXPECT_EQ(promote_types(DType::UInt8, DType::Int8), DType::Int16);
  EXPECT_EQ(promote_types(DType::Int64, DType::Float16), DType::Float16);
  EXPECT_EQ(promote_types(DType::Float16, DType::BFloat16), DType::Float32);
  EXPECT_EQ(promote_types(DType::Float64, DType::Complex64), DType::Complex128);
}

TEST(DType, KnowsWhichWideningsAreExact) {
  EXPECT_TRUE(holds_every_value(DType::Float64, DType::Int32));
  EXPECT_FALSE(holds_every_value(DType::Float32, DType::Int32));
  EXPECT_FALSE(holds_every_value(DType::UInt32, DType::Int8));
  EXPECT_FALSE(holds_every_value(DType::BFloat16, DType::Float16));
}

TEST(Text, CannotSteerATerminal) {
  EXPECT_EQ(printable("a\x1b[2J\xff é\xc2\x9b"), "a\\x1b[2J\\xff é\\xc2\\x9b");
}

TEST(JsonWriter, AnyBytesStayOneString) {
  EXPECT_EQ(JsonWriter().string("\"\\\n\x01\xff").finish(), "\"\\\"\\\\\\n\\u0001\\ufffd\"\n");
}

}  // namespace
}  // namespace pt2c
