#include "ops/reduce/steps.h"

#include "ops/core/control.h"
#include "ops/ops.h"

namespace pt2c {
namespace {

constexpr int64_t kMostUnrolledSteps = 8;
constexpr int64_t kLargestUnrolledSpan = int64_t{1} << 24;

}  // namespace

Tensors iterate(Dim count, Tensors carried,
                const std::function<Tensors(Dim, const Tensors&)>& body) {
  const std::optional<int64_t> steps = count.static_value();
  if (!steps || *steps > kMostUnrolledSteps) return loop_over(count, carried, body);
  for (int64_t step = 0; step < *steps; ++step) carried = body(step, carried);
  return carried;
}

Tensors iterate_doubling(Dim limit, Tensors carried,
                         const std::function<Tensors(Tensor, const Tensors&)>& body) {
  if (const int64_t bound = limit.range().max; bound <= kLargestUnrolledSpan) {
    for (int64_t span = 1; span < bound; span *= 2) carried = body(span, carried);
    return carried;
  }
  carried.push_back(full({}, 1, DType::Int64));
  carried = loop_while(
      carried, [&](const Tensors& state) { return state.back() < limit; },
      [&](const Tensors& state) {
        Tensors next = body(state.back(), {state.begin(), state.end() - 1});
        next.push_back(state.back() * 2);
        return next;
      });
  carried.pop_back();
  return carried;
}

Tensors prefix_scan(const Tensors& parts, int64_t axis,
                    const std::function<Tensors(const Tensors&, const Tensors&)>& combine) {
  const Tensor first = parts[0];
  if (first.rank() == 0 || first.numel().is(0)) return parts;
  const Tensor position = iota(first.size(axis));
  // After each step, an element covers twice as many of those before it.
  return iterate_doubling(first.size(axis), parts, [&](Tensor span, const Tensors& later) {
    const Tensor source = maximum(position - span, 0);
    const Tensor is_complete = along(position < span, axis, first.rank());
    Tensors earlier;
    for (const Tensor part : later) earlier.push_back(index_select(part, axis, source));
    Tensors combined = combine(earlier, later);
    for (size_t i = 0; i < combined.size(); ++i)
      combined[i] = where(is_complete, later[i], combined[i]);
    return combined;
  });
}

}  // namespace pt2c
