#include <gtest/gtest.h>

#include <random>

#include "base/checked.h"
#include "sym/dim_parser.h"

namespace pt2c {
namespace {

class DimTest : public testing::Test {
 protected:
  DimPool pool;
  Dim s = pool.symbol("s", {1, 64});
  Dim t = pool.symbol("t", {0, Interval::kUnbounded});
};

TEST_F(DimTest, EqualPolynomialsAreOneExpression) {
  EXPECT_TRUE(((s + 1) * (s - 1)).is(s * s - 1));
  EXPECT_TRUE((s * t * 12 / (t * 4)).is(s * 3));
  EXPECT_TRUE(((s * t + t) / (s + 1)).is(t));
  EXPECT_TRUE((((s - 1) / 2) / 2).is((s + 3) / 4 - 1));
  EXPECT_TRUE(((s * 4 + 6) % 2).is(0));
}

TEST_F(DimTest, ComparisonsHaveThreeAnswers) {
  EXPECT_EQ(s <= 64, Truth::Yes);
  EXPECT_EQ(s == 0, Truth::No);
  EXPECT_EQ(s < t, Truth::Unknown);
  EXPECT_EQ(t + 5 <= INT64_MAX, Truth::Yes);
}

TEST_F(DimTest, AnUpperBoundIsNotEachSymbolsMaximum) { EXPECT_EQ((64 - s).range().max, 63); }

TEST_F(DimTest, NarrowingASymbolNarrowsWhatIsBuiltOnIt) {
  const Dim half = t / 2;
  const Dim nested = (max(half, t % 100) + t) / 3;
  pool.narrow(*t.as_symbol(), {0, 9});
  EXPECT_EQ(half.range().max, 4);
  EXPECT_EQ(nested.range().max, 6);
}

TEST_F(DimTest, NarrowingVisitsOnlyWhatIsBuiltOnTheSymbol) {
  std::vector<std::pair<Dim, Dim>> wholes_and_halves(30'000);
  for (auto& [whole, half] : wholes_and_halves) {
    whole = pool.fresh_symbol({});
    half = whole / 2;
  }
  for (const auto& [whole, half] : wholes_and_halves) {
    pool.narrow(*whole.as_symbol(), {0, 9});
    ASSERT_EQ(half.range().max, 4);
  }
}

TEST_F(DimTest, OverflowIsAnError) {
  EXPECT_THROW(Dim(INT64_MAX) + 1, SizeError);
  EXPECT_THROW(s * INT64_MAX * 2, SizeError);
  EXPECT_THROW(s / 0, SizeError);
}

int64_t value_of(Dim dim, int64_t s_value, int64_t t_value) {
  int64_t total = 0;
  for (const Term& term : terms_of(dim)) {
    int64_t part = term.coefficient;
    for (const Atom* atom : term.factors) {
      const Dim a = value_of(atom->lhs, s_value, t_value);
      const Dim b = value_of(atom->rhs, s_value, t_value);
      switch (atom->kind) {
        case Atom::Kind::Symbol: part *= atom->name == "s" ? s_value : t_value; break;
        case Atom::Kind::FloorDiv: part *= (a / b).constant_term(); break;
        case Atom::Kind::Mod: part *= (a % b).constant_term(); break;
        case Atom::Kind::Min: part *= min(a, b).constant_term(); break;
        case Atom::Kind::Max: part *= max(a, b).constant_term(); break;
      }
    }
    total += part;
  }
  return total;
}

TEST_F(DimTest, RandomExpressionsKeepTheirValueRangeAndText) {
  using Operation = Dim (*)(Dim, Dim);
  const std::vector<Operation> operations{operator+, operator-, operator*, min,
                                          max,       operator/, operator%, ceil_div};
  std::mt19937 random(1);
  const auto below = [&](size_t count) { return static_cast<int64_t>(random() % count); };
  for (int trial = 0; trial < 1500; ++trial) {
    const int64_t s_value = 1 + below(64);
    const int64_t t_value = below(20);
    Shape symbolic{s, t, below(13) - 6, 1 + below(6)};
    Shape concrete{s_value, t_value, symbolic[2], symbolic[3]};
    for (int step = 0; step < 4; ++step) {
      const int64_t a = below(symbolic.size());
      const int64_t b = below(symbolic.size());
      const Operation operation = operations[below(concrete[b].is(0) ? 5 : operations.size())];
      const Dim dim = symbolic.emplace_back(operation(symbolic[a], symbolic[b]));
      const int64_t value =
          concrete.emplace_back(operation(concrete[a], concrete[b])).constant_term();
      const std::string text = to_string(dim);
      ASSERT_EQ(value_of(dim, s_value, t_value), value) << text;
      ASSERT_TRUE(dim.range().min <= value && value <= dim.range().max) << text;
      Scanner in(text, "size");
      ASSERT_EQ(value_of(parse_dim(in, pool), s_value, t_value), value) << text;
    }
  }
}

}  // namespace
}  // namespace pt2c
