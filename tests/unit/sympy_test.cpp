#include "sym/sympy.h"

#include <gtest/gtest.h>

#include "pt2c/error.h"

namespace pt2c {
namespace {

TEST(Sympy, ReadsTheCallsThatPyTorchSaves) {
  DimPool pool;
  const Dim s = pool.symbol("s", {1, 64});
  const std::string symbol = "Symbol('s', positive=True, integer=True)";
  EXPECT_TRUE(
      parse_sympy("Add(FloorDiv(" + symbol + ", Integer(2)), Integer(-2))", pool).is(s / 2 - 2));
  EXPECT_TRUE(parse_sympy("Pow(" + symbol + ", Integer(2))", pool).is(s * s));
  const std::string truncated =
      "TruncToInt(Mul(Float('1.5', precision=53), ToFloat(" + symbol + ")))";
  const Dim opaque = parse_sympy(truncated, pool);
  EXPECT_NE(opaque.as_symbol(), nullptr);
  EXPECT_TRUE(parse_sympy("Mul(Integer(3), " + truncated + ")", pool).is(opaque * 3));
  EXPECT_THROW(parse_sympy("Add(Integer(1)", pool), Error);
}

TEST(Sympy, ReadsTheInfixTextThatExecuTorchSaves) {
  DimPool pool;
  const Dim a = pool.symbol("s0", {1, 64});
  const Dim b = pool.symbol("s1", {1, 64});
  EXPECT_TRUE(parse_sympy("2*s0**2*s1 - s1 + 1", pool).is(a * a * b * 2 - b + 1));
  EXPECT_TRUE(parse_sympy("-s0 + 64", pool).is(Dim(64) - a));
  EXPECT_TRUE(parse_sympy("s1 - 3*(((s0 - 1)//2))", pool).is(b - (a - 1) / 2 * 3));
  EXPECT_TRUE(parse_sympy("Max(1, s0 - s1)", pool).is(max(Dim(1), a - b)));
  EXPECT_TRUE(parse_sympy("Mul(Integer(-2), Symbol('s0', integer=True))", pool).is(a * -2));
}

TEST(Sympy, AQuotientIsAnUnknownSize) {
  DimPool pool;
  const Dim a = pool.symbol("s0", {1, 64});
  const Dim half = parse_sympy("s0/2", pool);
  EXPECT_NE(half.as_symbol(), nullptr);
  EXPECT_FALSE(half.is(a));
}

}  // namespace
}  // namespace pt2c
