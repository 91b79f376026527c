// Tensors that are made from sizes and scalars alone. What PyTorch leaves uninitialised is zero.

#include "ops/ops.h"

namespace pt2c {
namespace {

Tensor filled(const Shape& shape, Scalar value, MaybeDType dtype) {
  return full(shape, value, dtype.value_or(DType::Float32));
}

Tensor new_full(Tensor like, const Shape& shape, Scalar value, MaybeDType dtype) {
  return full(shape, value, dtype.value_or(like.dtype()));
}

void add_filled(RuleSet& rules, std::string_view op, std::string_view like_op,
                std::string_view new_op, int value) {
  const auto plain = [value](const Shape& shape, MaybeDType dtype) {
    return filled(shape, value, dtype);
  };
  const auto like = [value](Tensor x, MaybeDType dtype) {
    return new_full(x, x.shape(), value, dtype);
  };
  const auto fresh = [value](Tensor x, const Shape& shape, MaybeDType dtype) {
    return new_full(x, shape, value, dtype);
  };
  rules.add(op, plain).also_complex();
  rules.add(like_op, like).also_complex();
  rules.add(new_op, fresh).also_complex();
}

Tensor empty_strided(const Shape& shape, const Shape& /*layout*/, MaybeDType dtype) {
  return filled(shape, 0, dtype);
}

Tensor new_empty_strided(Tensor like, const Shape& shape, const Shape& /*strides*/,
                         MaybeDType dtype) {
  return new_full(like, shape, 0, dtype);
}

Tensor in_float64(Scalar x) { return cast(x, DType::Float64); }

/// Rounds toward zero.
Dim whole(Scalar x) { return to_size(is_floating(x.dtype()) ? cast(x, DType::Int64) : x); }

bool is_whole(Scalar x) {
  constexpr double kLargestExact = 1LL << 53;
  const double value = known_value(x).value_or(NAN);
  return is_integer_or_bool(x.dtype()) ||
         (std::fabs(value) < kLargestExact && value == std::floor(value));
}

/// `start + i * step` for `length` values of `i`. Integer dtypes round `start` and `step` first.
Tensor progression(Dim length, Scalar start, Scalar step, DType dtype) {
  if (is_integer(dtype) || (is_whole(start) && is_whole(step)))
    return cast(iota(length, whole(start), whole(step)), dtype);
  return cast(in_float64(iota(length)) * in_float64(step) + in_float64(start), dtype);
}

Tensor arange(Scalar start, Scalar end, Scalar step, MaybeDType wanted) {
  const bool all_integers = is_integer_or_bool(result_type({start, end, step}));
  const DType dtype = wanted.value_or(all_integers ? DType::Int64 : DType::Float32);
  const bool counts_exactly = is_whole(start) && is_whole(end) && is_whole(step);
  const Dim length = counts_exactly
                         ? -((whole(start) - whole(end)) / whole(step))
                         : whole(ceil((in_float64(end) - in_float64(start)) / in_float64(step)));
  return progression(length, start, step, dtype);
}

/// Unlike `arange`, this includes `end`.
Tensor closed_range(Scalar start, Scalar end, Scalar step, MaybeDType dtype) {
  const Dim length = whole((in_float64(end) - in_float64(start)) / in_float64(step)) + 1;
  return progression(length, start, step, dtype.value_or(DType::Float32));
}

/// Each half counts from its own end, so that both ends are exact.
Tensor evenly_spaced(Tensor start, Tensor end, Dim count) {
  if (surely(count <= 1)) return expand(start, {count});
  const Tensor step = (end - start) / cast(Tensor(max(count - 1, 1)), start.dtype());
  const Dim half = min(max(count / 2, 1), count);
  const Tensor to_end = iota(count - half, count - half - 1, -1);
  return cat(
      {start + step * cast(iota(half), start.dtype()), end - step * cast(to_end, start.dtype())},
      0);
}

DType spacing_type(Scalar start, Scalar end, MaybeDType dtype) {
  const bool any_complex = is_complex(start.dtype()) || is_complex(end.dtype());
  return dtype.value_or(any_complex ? DType::Complex64 : DType::Float32);
}

Tensor linspace(Scalar start, Scalar end, Dim count, MaybeDType wanted) {
  const DType dtype = spacing_type(start, end, wanted);
  const DType working = is_integer_or_bool(dtype) ? DType::Float64 : dtype;
  const auto bound = [&](Scalar x) { return cast(cast(x, dtype), working); };
  return cast(evenly_spaced(bound(start), bound(end), count), dtype);
}

Tensor logspace(Scalar start, Scalar end, Dim count, double base, MaybeDType wanted) {
  const DType dtype = spacing_type(start, end, wanted);
  const DType working = is_complex(dtype) ? dtype : DType::Float64;
  const auto bound = [&](Scalar x) { return cast(count.is(1) ? x : cast(x, dtype), working); };
  return cast(pow(base, evenly_spaced(bound(start), bound(end), count)), dtype);
}

void add_fills(RuleSet& rules) {
  add_filled(rules, "aten::zeros", "aten::zeros_like", "aten::new_zeros", 0);
  add_filled(rules, "aten::ones", "aten::ones_like", "aten::new_ones", 1);
  add_filled(rules, "aten::empty.memory_format", "aten::empty_like", "aten::new_empty", 0);
  rules.alias("aten::_efficientzerotensor", "aten::zeros");
  rules.add("aten::empty_strided", empty_strided).also_complex();
  rules.add("aten::empty_permuted", empty_strided).also_complex();
  rules.add("aten::new_empty_strided", new_empty_strided).also_complex();
  rules.add("aten::new_full", new_full).also_complex();
  rules
      .add("aten::full_like", [](Tensor x, Scalar value,
                                 MaybeDType dtype) { return new_full(x, x.shape(), value, dtype); })
      .also_complex();
  rules.add("aten::fill.Scalar", full_like).also_complex();
  rules.add("aten::fill.Tensor", full_like).also_complex();
  rules.add("aten::zero", [](Tensor x) { return full_like(x, 0); }).also_complex();
  rules
      .add("aten::scalar_tensor",
           [](Scalar value, MaybeDType dtype) { return filled({}, value, dtype); })
      .also_complex();
}

void add_ranges(RuleSet& rules) {
  rules.define("aten::arange.start_step", arange);
  rules.add("aten::arange.start", [](Scalar start, Scalar end, MaybeDType dtype) {
    return arange(start, end, 1, dtype);
  });
  rules.add("aten::arange", [](Scalar end, MaybeDType dtype) { return arange(0, end, 1, dtype); });
  rules.add("aten::range.step", closed_range);
  rules.add("aten::range", [](Scalar start, Scalar end, MaybeDType dtype) {
    return closed_range(start, end, 1, dtype);
  });
  rules.add("aten::_dim_arange", [](Tensor x, int64_t axis) { return iota(x.size(axis)); });
  rules.add("aten::_shape_as_tensor", [](Tensor x) {
    Tensors sizes{constant(Ints{})};
    for (const Dim size : x.shape()) sizes.push_back(reshape(size, {1}));
    return cat(sizes, 0);
  });
  for (const std::string_view op : {"aten::linspace", "aten::linspace.Tensor_Tensor",
                                    "aten::linspace.Tensor_Scalar", "aten::linspace.Scalar_Tensor"})
    rules.add(op, linspace).also_complex();
  for (const std::string_view op : {"aten::logspace", "aten::logspace.Tensor_Tensor",
                                    "aten::logspace.Tensor_Scalar", "aten::logspace.Scalar_Tensor"})
    rules.add(op, logspace).also_complex();
}

}  // namespace

void add_creation_rules(RuleSet& rules) {
  add_fills(rules);
  add_ranges(rules);
}

}  // namespace pt2c
