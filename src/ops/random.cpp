// Random numbers. They follow PyTorch's distributions, but come from the runtime's own generator.
// Everything is drawn through `rand` and `randn`, which are never folded or shared.

#include "ops/core/check.h"
#include "ops/pointwise/functions.h"

namespace pt2c {
namespace {

Tensor draw(std::string_view op, const Shape& shape, DType dtype) {
  require(kFloats.contains(dtype), "only real floats can be drawn from this distribution");
  return primitive(op, {shape, dtype}, {dtype, shape});
}

/// From [0, 1).
Tensor rand(const Shape& shape, MaybeDType wanted) {
  const DType dtype = wanted.value_or(DType::Float32);
  if (!is_half(dtype)) return draw("aten::rand", shape, dtype);
  // Rounding to the nearest half could give 1.
  const double steps = 2 / float_limits(dtype).epsilon;
  return cast(floor(rand(shape, DType::Float32) * steps) / steps, dtype);
}

Tensor randn(const Shape& shape, MaybeDType wanted) {
  const DType dtype = wanted.value_or(DType::Float32);
  return cast(draw("aten::randn", shape, compute_type(dtype)), dtype);
}

Tensor rand_like(Tensor x, MaybeDType dtype) { return rand(x.shape(), dtype.value_or(x.dtype())); }

Tensor randn_like(Tensor x, MaybeDType dtype) {
  return randn(x.shape(), dtype.value_or(x.dtype()));
}

/// Float64 has the digits that the tails of a distribution need.
Tensor fine_rand(const Shape& shape) { return rand(shape, DType::Float64); }

Tensor standard_exponential(const Shape& shape) { return -log(1 - fine_rand(shape)); }

constexpr double kWholeFloat64s = 0x1p53;

Tensor randint_between(Tensor low, Tensor high, const Shape& shape, MaybeDType dtype) {
  const Tensor count = cast(high, DType::Float64) - cast(low, DType::Float64);
  require(known_value(count).value_or(0) <= kWholeFloat64s,
          "a random float64 cannot choose among more than 2**53 integers");
  const Tensor offset = cast(fine_rand(shape) * count, DType::Int64);
  return cast(offset + cast(low, DType::Int64), dtype);
}

Tensor randint(Scalar high, const Shape& shape, MaybeDType dtype) {
  return randint_between(0, high, shape, dtype);
}

Tensor randint_like_between(Tensor x, Tensor low, Tensor high, MaybeDType dtype) {
  return randint_between(low, high, x.shape(), dtype.value_or(x.dtype()));
}

Tensor randint_like(Tensor x, Tensor high, MaybeDType dtype) {
  return randint_like_between(x, 0, high, dtype);
}

/// With no end given, draws up to the last of the whole numbers that the dtype holds in a row.
Tensor random_from(Tensor x, Scalar low, std::optional<Scalar> high) {
  const DType dtype = x.dtype();
  const double end = is_floating(dtype) ? 2 / float_limits(dtype).epsilon + 1
                                        : static_cast<double>(integer_max(dtype)) + 1;
  return randint_like_between(x, low, high.value_or(is_bool(dtype) ? 2 : end), {});
}

Tensor randperm(Dim count, MaybeDType dtype) {
  return cast(call("aten::argsort", {fine_rand({count})}), dtype);
}

Tensor uniform(Tensor x, Scalar low, Scalar high) { return rand_like(x, {}) * (high - low) + low; }

Tensor normal(Tensor mean, Tensor deviation) {
  const DType dtype = (mean.is_number() ? deviation : mean).dtype();
  return cast(randn(broadcast_shape({mean, deviation}), dtype) * deviation + mean, dtype);
}

Tensor normal_of_shape(Scalar mean, Scalar deviation, const Shape& shape, MaybeDType dtype) {
  return randn(shape, dtype) * deviation + mean;
}

Tensor normal_like(Tensor x, Scalar mean, Scalar deviation) {
  return normal_of_shape(mean, deviation, x.shape(), x.dtype());
}

Tensor bernoulli(Tensor x, Tensor p) {
  const DType dtype = p.is_number() ? DType::Float32 : compute_type(p.dtype());
  check(all(flatten((p >= 0) & (p <= 1)), {0}), "bernoulli takes probabilities, from 0 to 1");
  return cast(rand(x.shape(), dtype) < p, x.dtype());
}

Tensor exponential(Tensor x, Scalar rate) {
  return cast(standard_exponential(x.shape()) / rate, x.dtype());
}

Tensor geometric(Tensor x, double p) {
  return cast(floor(standard_exponential(x.shape()) / -std::log1p(-p)) + 1, x.dtype());
}

Tensor cauchy(Tensor x, Scalar median, Scalar scale) {
  return cast(call("aten::tan", {(fine_rand(x.shape()) - 0.5) * M_PI}) * scale + median, x.dtype());
}

Tensor log_normal(Tensor x, Scalar mean, Scalar deviation) {
  return exp(normal_like(x, mean, deviation));
}

Tensor multinomial(Tensor weights, Dim count, bool with_replacement) {
  check(all(flatten(weights >= 0), {0}), "multinomial takes no negative weight");
  weights = cast(weights, DType::Float64);
  if (!with_replacement || count.is(1)) {
    // Categories race, each at the rate of its weight, and are drawn in the order of arrival.
    const Tensor speeds = weights / standard_exponential(weights.shape());
    return call_many("aten::topk", {speeds, count})[1];
  }
  const Tensor bounds = cumsum(weights, -1);
  const Tensor total = narrow(bounds, -1, bounds.size(-1) - 1, 1);
  const Tensor points = (1 - fine_rand(resized(weights, -1, count))) * total;
  return call("aten::searchsorted.Tensor", {bounds, points});
}

/// Registers overloads that differ only in arguments which rules do not see.
template <typename Function>
void add_each(RuleSet& rules, std::initializer_list<std::string_view> ops, Function function) {
  for (const std::string_view op : ops) rules.add(op, function);
}

}  // namespace

void add_random_rules(RuleSet& rules) {
  rules.define("aten::rand", rand);
  rules.define("aten::randn", randn);
  rules.add("aten::rand.generator", rand);
  rules.add("aten::randn.generator", randn);
  add_each(rules, {"aten::rand_like", "aten::rand_like.generator"}, rand_like);
  add_each(rules, {"aten::randn_like", "aten::randn_like.generator"}, randn_like);
  add_each(rules, {"aten::randint", "aten::randint.generator"}, randint);
  add_each(rules, {"aten::randint.low", "aten::randint.low_generator"}, randint_between);
  add_each(rules,
           {"aten::randint_like", "aten::randint_like.generator", "aten::randint_like.Tensor",
            "aten::randint_like.Tensor_generator"},
           randint_like);
  add_each(rules, {"aten::randint_like.low_dtype", "aten::randint_like.low_generator_dtype"},
           randint_like_between);
  add_each(rules, {"aten::randperm", "aten::randperm.generator"}, randperm);
  rules.add("aten::random", [](Tensor x) { return random_from(x, 0, {}); });
  rules.add("aten::random.to", [](Tensor x, Scalar high) { return random_from(x, 0, high); });
  rules.add("aten::random.from", random_from);

  rules.add("aten::uniform", uniform);
  add_each(rules,
           {"aten::normal.Tensor_Tensor", "aten::normal.Tensor_float", "aten::normal.float_Tensor"},
           normal);
  rules.add("aten::normal.float_float", normal_of_shape);
  rules.add("aten::normal_functional", normal_like);
  rules.add("aten::bernoulli", [](Tensor p) { return bernoulli(p, p); });
  add_each(rules, {"aten::bernoulli.p", "aten::bernoulli.Tensor"}, bernoulli);
  rules.add("aten::exponential", exponential);
  rules.add("aten::geometric", geometric);
  rules.add("aten::cauchy", cauchy);
  rules.add("aten::log_normal", log_normal, Promote::Halves);
  rules.add("aten::multinomial", multinomial);
}

}  // namespace pt2c
