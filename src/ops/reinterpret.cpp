// `view(dtype)`. No target can reinterpret bits, so they are computed with, where that is exact.

#include "ir/builder.h"
#include "ops/complex/pairs.h"
#include "ops/ops.h"

namespace pt2c {
namespace {

int64_t power_of_two(int exponent) { return static_cast<int64_t>(uint64_t{1} << exponent); }

/// The `count` lowest bits of an int64, for a count below 63.
Tensor low_bits(Tensor x, int count) {
  const int64_t modulus = power_of_two(count);
  return fmod(fmod(x, modulus) + modulus, modulus);
}

/// An arithmetic shift of an int64.
Tensor high_bits(Tensor x, int dropped) {
  return truncated_div(x - low_bits(x, dropped), power_of_two(dropped));
}

/// Regroups little-endian words of `from` bits along the last axis into words of `to` bits. Both
/// are held in int64, and their bits above the word mean nothing.
Tensor regroup(Tensor words, int from, int to) {
  if (from == to) return words;
  require(words.rank() > 0, "a zero-rank tensor cannot change the size of its elements");
  if (from > to) {
    Tensors pieces{words};
    for (int done = to; done < from; done += to) pieces.push_back(high_bits(pieces.back(), to));
    return flatten(stack(pieces, -1), -2);
  }
  const int count = to / from;
  const auto piece = [&](int index) {
    return narrow(words, -1, index, words.size(-1) / count, count);
  };
  Tensor joined = piece(count - 1);
  for (int i = count - 2; i >= 0; --i)
    joined = joined * power_of_two(from) + low_bits(piece(i), from);
  return joined;
}

Tensor decode_float8(Tensor words, DType dtype) {
  std::vector<double> values;
  for (int code = 0; code < 256; ++code) {
    const auto byte = static_cast<std::byte>(code);
    values.push_back(load_element(dtype, &byte).real);
  }
  return cast(index_select(constant(values, {256}, DType::Float32), 0, low_bits(words, 8)), dtype);
}

/// For the IEEE formats: a sign, a biased exponent and a fraction.
Tensor decode_float(Tensor words, DType dtype) {
  const FloatLimits limits = float_limits(dtype);
  const int fraction_bits = -std::ilogb(limits.epsilon);
  const int exponent_bits = bit_count(dtype) - 1 - fraction_bits;
  const int top = (1 << exponent_bits) - 1;
  // For each sign and exponent, what a unit of the significand is worth.
  std::vector<double> units;
  for (const double sign : {1.0, -1.0}) {
    for (int exponent = 0; exponent < top; ++exponent)
      units.push_back(
          sign * std::ldexp(limits.smallest_normal * limits.epsilon, std::max(exponent - 1, 0)));
    units.push_back(sign * INFINITY);
  }
  const Tensor head = low_bits(high_bits(words, fraction_bits), exponent_bits + 1);
  const Tensor exponent = fmod(head, top + 1);
  const Tensor fraction = low_bits(words, fraction_bits);
  const Tensor significand =
      fraction + cast(exponent > 0, DType::Int64) * power_of_two(fraction_bits);
  const DType wide = compute_type(dtype);
  const Tensor unit = index_select(constant(units, {std::ssize(units)}, wide), 0, head);
  return cast(where((exponent == top) & (fraction > 0), NAN, cast(significand, wide) * unit),
              dtype);
}

/// A weight's bytes serve as they are.
MaybeTensor reinterpret_constant(Tensor x, DType dtype) {
  Builder& builder = Builder::current();
  const Constant* known = builder.graph().constant_of(x.id());
  const int from = info(x.dtype()).bytes;
  const int to = info(dtype).bytes;
  if (known == nullptr || !known->is_stored_as_is() || known->offset * from % to != 0) return {};
  if (from != to && x.rank() == 0) return {};
  Constant view = *known;
  view.dtype = dtype;
  view.offset = known->offset * from / to;
  if (from != to) view.sizes.back() = view.sizes.back() * from / to;
  view.strides = fixed(contiguous_strides(to_shape(view.sizes)), "a stride");
  return builder.constant(view, builder.graph()[x.id()].name);
}

Tensor reinterpret(Tensor x, DType dtype) {
  if (x.dtype() == dtype) return x;
  if (is_complex(x.dtype())) return reinterpret(flatten(to_pairs(x), -2), dtype);
  if (is_complex(dtype)) {
    const Tensor parts = reinterpret(x, real_dtype(dtype));
    Shape shape = resized(parts, -1, parts.size(-1) / 2);
    shape.emplace_back(2);
    return from_pairs(reshape(parts, shape));
  }
  require(!is_bool(dtype), "not every byte is a bool");
  require(dtype != DType::Float8E8M0FNU, "no target has float8_e8m0fnu");
  if (const MaybeTensor weight = reinterpret_constant(x, dtype)) return *weight;
  require(!is_floating(x.dtype()),
          "the bits of a float cannot be computed: those of a NaN are lost");
  if (is_integer(dtype) && bit_count(dtype) == bit_count(x.dtype())) return cast(x, dtype);
  const Tensor words = regroup(cast(x, DType::Int64), bit_count(x.dtype()), bit_count(dtype));
  if (is_integer(dtype)) return cast(words, dtype);
  return is_float8(dtype) ? decode_float8(words, dtype) : decode_float(words, dtype);
}

}  // namespace

void add_reinterpret_rules(RuleSet& rules) {
  rules.add("aten::view.dtype", reinterpret).also_complex();
  rules.alias("aten::view_copy.dtype", "aten::view.dtype");
}

}  // namespace pt2c
