// Most of a search for NaN as a mean, which delegates have a fast kernel for.

#include "ops/core/check.h"
#include "passes/fusions/fusions.h"

namespace pt2c {

void add_nan_search_fusions(Fusions& fusions) {
  const Pattern searched = Pattern::any();
  fusions.add(Pattern::call(kHasNan, {searched}), [=](const Found& found) -> MaybeTensor {
    constexpr int64_t kFewestTerms = 128;
    constexpr int64_t kMostTerms = 1 << 18;
    const Tensor x = found[searched];
    int64_t first = x.rank();
    Dim terms = 1;
    while (first > 0 && x.size(first - 1).is_static() &&
           surely(terms * x.size(first - 1) <= kMostTerms)) {
      terms = terms * x.size(--first);
    }
    if (x.dtype() != DType::Float32 || surely(terms < kFewestTerms)) return std::nullopt;
    // Of squares, since infinities of both signs would add up to a NaN.
    return has_nan(mean(x * x, axis_range(first, x.rank())));
  });
}

}  // namespace pt2c
