#include "lowering/recorded_sizes.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "ir/builder.h"
#include "ops/core/check.h"

namespace pt2c {
namespace {

bool has_sizes_from_data(const Node& node) {
  const std::string_view op = node.op->base_name();
  return contains(op, "unique") ||
         is_one_of(op,
                   "aten::_local_scalar_dense aten::argwhere aten::bincount aten::index aten::item "
                   "aten::masked_select aten::nonzero aten::nonzero_numpy aten::repeat_interleave "
                   "aten::where torchvision::nms");
}

}  // namespace

void check_recorded_sizes(const Node& node, const Type& found, const Type& recorded) {
  if (&found == &recorded || !has_sizes_from_data(node)) return;
  const auto check_equal = [&](Dim size, Dim wanted, const std::string& name) {
    const bool is_from_data = std::ranges::any_of(
        symbols_in(size), [](const Atom* symbol) { return symbol->place.empty(); });
    if (!is_from_data || !Builder::current().is_computable(wanted)) return;
    const auto [low, high] = unassumed_difference(size, wanted);
    if (low != 0 || high != 0) check(Tensor(size) == wanted, name + " == " + to_string(wanted));
  };
  const std::string name(node.origin != nullptr ? node.origin->name : node.op->name);
  if (found.size && recorded.size) check_equal(*found.size, *recorded.size, name);
  for (size_t axis = 0; axis < std::min(found.shape.size(), recorded.shape.size()); ++axis)
    check_equal(found.shape[axis], recorded.shape[axis], fmt::format("{}.shape[{}]", name, axis));
}

}  // namespace pt2c
