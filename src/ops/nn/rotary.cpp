#include "ops/nn/rotary.h"

#include "ops/ops.h"

namespace pt2c {
namespace {

Tensor rotary(Tensor x, Tensor cos, Tensor sin, bool is_interleaved) {
  const Dim half = x.size(-1) / 2;
  const auto part = [&](int64_t which) {
    return is_interleaved ? narrow(x, -1, which, half, 2) : narrow(x, -1, half * which, half);
  };
  cos = unsqueeze(cos, 1);
  sin = unsqueeze(sin, 1);
  const Tensors turned{part(0) * cos - part(1) * sin, part(1) * cos + part(0) * sin};
  return is_interleaved ? reshape(stack(turned, -1), x.shape()) : cat(turned, -1);
}

}  // namespace

void add_rotary_rules(RuleSet& rules) { rules.add(kRotary, rotary); }

}  // namespace pt2c
