// Reference kernels that make each element of their result apart from the others.

#include <array>
#include <cstring>
#include <random>

#include "kernels/kernel.h"
#include "kernels/scalar_functions.h"

namespace pt2c {
namespace {

bool survives_cast(Element element, DType to) {
  return !element.is_real || !is_integer(to) ||
         (element.real > static_cast<double>(integer_min(to)) - 1 &&
          element.real < static_cast<double>(integer_max(to)) + 1);
}

/// Calls `visit(index, places)` for each element of `y`, with its places in the operands.
template <typename Visit>
void for_each_place(const Array& y, const Arrays& operands, Visit visit) {
  std::vector<Ints> strides;
  for (const Array& x : operands) strides.push_back(broadcast_strides(x, y.sizes()));
  const Runs runs(y.sizes(), std::move(strides));
  runs.for_each([&](int64_t first, Ints places) {
    for (int64_t i = 0; i < runs.length(); ++i) {
      visit(first + i, places);
      for (size_t k = 0; k < places.size(); ++k) places[k] += runs.step(k);
    }
  });
}

Arrays pointwise(ScalarFunction function, const KernelCall& call) {
  const Array y(call.dtype, broadcast_sizes(call.operands));
  for_each_place(y, call.operands, [&](int64_t index, const Ints& places) {
    std::array<Element, 2> given;
    for (size_t k = 0; k < places.size(); ++k) given.at(k) = call.operands[k].at(places[k]);
    const std::optional<Element> result = function(given[0], given[1]);
    if (!result) throw Error("it divides an integer by zero");
    y.set(index, *result);
  });
  return {y};
}

Arrays cast(const KernelCall& call) {
  const Array x = call.tensor(0);
  for (int64_t i = 0; call.is_strict && i < x.numel(); ++i) {
    if (!survives_cast(x.at(i), call.dtype)) throw Error("a value does not fit its new dtype");
  }
  return {x.cast_to(call.dtype)};
}

Arrays where(const KernelCall& call) {
  const Arrays& from = call.operands;
  const Array y(call.dtype, broadcast_sizes(from));
  const size_t width = y.width();
  for_each_place(y, from, [&](int64_t index, const Ints& places) {
    const size_t chosen = from[0].data<uint8_t>()[places[0]] != 0 ? 1 : 2;
    const std::byte* source = from[chosen].data() + places[chosen] * width;
    // A copy of a known length is one instruction.
    width == 4 ? std::memcpy(y.data() + index * 4, source, 4)
               : std::memcpy(y.data() + index * width, source, width);
  });
  return {y};
}

Arrays arange(const KernelCall& call) {
  const int64_t start = call.integer(0);
  const int64_t step = call.integer(2);
  require_fit(step != 0);
  const Array y(call.dtype, {(call.integer(1) - start) / step});
  for (int64_t i = 0; i < y.numel(); ++i) y.set(i, Element::of_integer(start + i * step));
  return {y};
}

template <typename Distribution>
Arrays random(const KernelCall& call) {
  thread_local std::mt19937_64 generator;
  Distribution draw;
  const Array y(call.dtype, call.integers(0));
  for (int64_t i = 0; i < y.numel(); ++i) y.set(i, Element::of_real(draw(generator)));
  return {y};
}

}  // namespace

void add_elementwise_kernels(Kernels& kernels) {
  for (const auto& [op, function] : scalar_functions())
    kernels[op] = std::bind_front(pointwise, function);
  kernels["aten::_to_copy"] = cast;
  kernels["aten::where.self"] = where;
  kernels["aten::arange.start_step"] = arange;
  kernels["aten::rand"] = random<std::uniform_real_distribution<float>>;
  kernels["aten::randn"] = random<std::normal_distribution<double>>;
}

}  // namespace pt2c
