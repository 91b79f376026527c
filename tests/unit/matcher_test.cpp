#include "schema/matcher.h"

#include <gtest/gtest.h>

namespace pt2c {
namespace {

/// A value's id is its dtype, so that tests can write their operands inline.
class Operands final : public ValueTypes {
 public:
  static Arg tensor(DType dtype) { return ValueId(static_cast<size_t>(dtype)); }
  static Arg symbolic(DType dtype) { return ValueId(kDTypeCount + static_cast<size_t>(dtype)); }

  DType dtype_of(ValueId value) const override {
    return static_cast<DType>(value.index % kDTypeCount);
  }
  bool is_number(ValueId value) const override { return value.index >= kDTypeCount; }
};

const Arg kFloat = Operands::tensor(DType::Float32);
const Arg kLong = Operands::tensor(DType::Int64);

/// The bound arguments, or else the first reason for the refusal.
std::string outcome(std::string_view text, const Args& args,
                    const std::vector<std::string_view>& names = {}) {
  const Signature signature = parse_signature(text);
  const Match fit = match(signature, args, names, Operands());
  return fit ? to_string(Arg(fit.bound_arguments(signature))) : fit.mismatches[0].reason;
}

TEST(Matcher, BindsByPositionThenNameThenDefault) {
  constexpr std::string_view kPool =
      "(Tensor self, int[2] size, int[2] step=1, *, bool ceil=False)";
  EXPECT_EQ(outcome(kPool, {kFloat, true, 3}, {"", "ceil", "size"}),
            "[tensor, [3, 3], [1, 1], True]");
  EXPECT_EQ(outcome(kPool, {kFloat}), "nothing supplies `size`");
  EXPECT_EQ(outcome(kPool, {kFloat, 2, 3}, {"", "", "size"}), "`size` is given twice");
  EXPECT_EQ(outcome(kPool, {kFloat, 2, 3}, {"", "", "pad"}), "there is no parameter `pad`");
}

TEST(Matcher, ATypeVariableHasOneDType) {
  constexpr std::string_view kJoin = "($T first, $T[] rest, $T? last) $T=float32|int64";
  EXPECT_EQ(outcome(kJoin, {kLong, Args{kLong, kLong}}), "[tensor, [tensor, tensor], None]");
  EXPECT_EQ(outcome(kJoin, {kLong, Args{kLong, kFloat}}),
            "`rest` is float32, but `first` is int64");
  EXPECT_EQ(outcome(kJoin, {Operands::tensor(DType::Bool), Args{}}),
            "`first` is bool, but must be int64|float32");
}

TEST(Matcher, PythonScalarsFitByKind) {
  constexpr std::string_view kAdd = "($T a, $T b)";
  EXPECT_EQ(outcome(kAdd, {2, kFloat}), "[2, tensor]");
  EXPECT_EQ(outcome(kAdd, {kFloat, Operands::symbolic(DType::Float64)}), "[tensor, tensor]");
  EXPECT_EQ(outcome(kAdd, {0.5, kLong}), "`a` is a Python scalar that does not fit int64");
  EXPECT_EQ(outcome("(float eps)", {1}), "[1]");
  EXPECT_EQ(outcome("(int[] sizes)", {Arg(Args{1, 2.5})}), "`sizes` cannot be 2.5");
  EXPECT_EQ(outcome("(int count)", {kLong}), "`count` cannot be a tensor");
}

TEST(Matcher, AttributesFitByKind) {
  const Arg device = Arg::named(Arg::Kind::Device, "cpu");
  EXPECT_EQ(outcome("(int flag, int dtype, str device)", {true, DType::Int8, device}),
            "[True, int8, \"cpu\"]");
  EXPECT_EQ(outcome("(str mode)", {3}), "`mode` cannot be 3");
}

}  // namespace
}  // namespace pt2c
