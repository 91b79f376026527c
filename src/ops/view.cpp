// Operators that give the same elements another shape, order or dtype.

#include "ops/ops.h"

namespace pt2c {
namespace {

Tensor identity(Tensor x) { return x; }

Tensor copy(Tensor self, Tensor source) { return expand(cast(source, self.dtype()), self.shape()); }

}  // namespace

void add_view_rules(RuleSet& rules) {
  for (const std::string_view op :
       {"aten::alias", "aten::clone", "aten::contiguous", "aten::detach"}) {
    rules.add(op, identity).also_complex();
  }
  rules.add("aten::copy", copy).also_complex();
  rules.alias("aten::reshape", "aten::view");
  rules.add("aten::unsqueeze", unsqueeze).also_complex();
  rules.add("aten::flatten.using_ints", flatten).also_complex();
  rules.add("aten::transpose.int", transpose).also_complex();
  rules.add("aten::t", [](Tensor x) { return transpose(x, 0, -1); }).also_complex();
}

}  // namespace pt2c
