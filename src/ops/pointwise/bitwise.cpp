// Bitwise logic and shifts. The decompositions use only arithmetic, for targets that have no more.

#include "ops/pointwise/functions.h"

namespace pt2c {
namespace {

/// Whether `mask` is a constant whose set bits are all the lowest ones, with room for one more.
bool is_low_mask(Tensor mask) {
  const auto known = mask.numel().is(1) ? known_elements(mask) : std::nullopt;
  const int64_t bits = known ? known->front().integer : -1;
  return bits >= 0 && bits < integer_max(mask.dtype()) && (bits & (bits + 1)) == 0;
}

/// Looks up each pair of hexadecimal digits in a table.
Tensor and_by_digits(Tensor a, Tensor b) {
  if (is_low_mask(b)) return remainder(a, b + 1);
  constexpr int64_t kRadix = 16;
  Ints table;
  for (int64_t i = 0; i < kRadix * kRadix; ++i) table.push_back((i / kRadix) & (i % kRadix));
  const auto pop_digit = [](Tensor& rest) {
    const Tensor digit = remainder(rest, kRadix);
    rest = truncated_div(rest - digit, kRadix);
    return digit;
  };
  Tensor left = cast(a, DType::Int64);
  Tensor right = cast(b, DType::Int64);
  Tensor total = 0;
  for (int64_t bit = 0; bit < bit_count(a.dtype()); bit += 4) {
    const Tensor pair = pop_digit(left) * kRadix + pop_digit(right);
    total = index_select(constant(table), 0, pair) * (int64_t{1} << bit) + total;
  }
  return cast(total, a.dtype());
}

Tensor common_bits(Tensor a, Tensor b) { return call("aten::bitwise_and.Tensor", {a, b}); }

Tensor invert(Tensor x) {
  return is_bool(x.dtype()) ? !x : pointwise("aten::bitwise_not", {x}, Promote::Common);
}

/// Where `count` is negative or above `most`.
Tensor is_beyond(Tensor count, int64_t most) { return (count < 0) | (count > most); }

/// `2 ** count` in the dtype of `count`, which is clamped to between 0 and `most`.
Tensor power_of_two(Tensor count, int64_t most) {
  Ints powers;
  for (int64_t i = 0; i <= most; ++i) powers.push_back(static_cast<int64_t>(uint64_t{1} << i));
  const Tensor table = constant(powers, {most + 1}, count.dtype());
  return index_select(table, 0, clamp(cast(count, DType::Int64), 0, most));
}

Tensor shift_left(Tensor x, Tensor count) {
  const int64_t most = bit_count(x.dtype()) - 1;
  return x * where(is_beyond(count, most), 0, power_of_two(count, most));
}

/// A shift that is too long leaves only copies of the sign.
Tensor shift_right(Tensor x, Tensor count) {
  const int64_t most = bit_count(x.dtype()) - (is_unsigned(x.dtype()) ? 1 : 2);
  return where(is_beyond(count, most), 0 - cast(x < 0, x.dtype()),
               floor_div(x, power_of_two(count, most)));
}

struct Logic {
  std::string_view op;
  Tensor (*on_bools)(Tensor, Tensor);
  Tensor (*by_arithmetic)(Tensor, Tensor);
};

constexpr Logic kLogic[] = {
    {"aten::bitwise_and.Tensor", operator&, and_by_digits},
    {"aten::bitwise_or.Tensor", operator|,
     [](Tensor a, Tensor b) { return a - common_bits(a, b) + b; }},
    {"aten::bitwise_xor.Tensor", operator^,
     [](Tensor a, Tensor b) { return (a - common_bits(a, b)) + (b - common_bits(a, b)); }},
};

}  // namespace

void add_pointwise_bitwise_rules(RuleSet& rules) {
  for (const Logic& logic : kLogic) {
    rules.define(logic.op, [&logic](Tensor a, Tensor b) {
      return is_bool(result_type({a, b})) ? logic.on_bools(a, b)
                                          : pointwise(logic.op, {a, b}, Promote::Common);
    });
    rules.add(logic.op, logic.by_arithmetic).only(kIntegers);
  }
  rules.define("aten::bitwise_not", invert);
  rules.add("aten::bitwise_not", [](Tensor x) { return -1 - x; }).only(kIntegers);
  rules.add("aten::bitwise_left_shift.Tensor", shift_left, Promote::Common).only(kIntegers);
  rules.add("aten::bitwise_right_shift.Tensor", shift_right, Promote::Common).only(kIntegers);
}

}  // namespace pt2c
