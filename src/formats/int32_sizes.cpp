#include "formats/int32_sizes.h"

#include <algorithm>

#include "ir/builder.h"
#include "ops/ops.h"
#include "sym/dim_pool.h"

namespace pt2c {
namespace {

Tensor int32_vector(const Ints& values) {
  const auto fits = [](int64_t value) { return value >= INT32_MIN && value <= INT32_MAX; };
  require(std::ranges::all_of(values, fits), "a size does not fit 32 bits");
  return constant(values, {std::ssize(values)}, DType::Int32);
}

/// Without a cast where it can, since the runtime then knows the size before it plans its memory.
Tensor int32_size(Dim size, Tensor (*sizes_of)(Tensor)) {
  if (size.is_static()) return int32_vector({size.constant_term()});
  MaybeTensor total;
  for (const Term& term : size.polynomial()->terms) {
    Tensor part = int32_vector({term.coefficient});
    for (const Atom* factor : term.factors) {
      const SymbolSource* source = Builder::current().source_of(*factor);
      if (source == nullptr || !source->axis) return reshape(cast(size, DType::Int32), {1});
      part = part * narrow(sizes_of(Tensor(source->value)), 0, *source->axis, 1);
    }
    total = total ? *total + part : part;
  }
  return total.value() + size.constant_term();
}

}  // namespace

Tensor int32_sizes(const Shape& sizes, Tensor (*sizes_of)(Tensor)) {
  if (const std::optional<Ints> known = static_sizes(sizes)) return int32_vector(*known);
  Tensors parts;
  for (const Dim size : sizes) parts.push_back(int32_size(size, sizes_of));
  return cat(parts, 0);
}

}  // namespace pt2c
