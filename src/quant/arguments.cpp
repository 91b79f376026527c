#include "quant/arguments.h"

namespace pt2c::quant {

bool is_number(const Arg& arg, double number) {
  return arg.is_number() && arg.dim().is_static() && arg.real() == number && arg.imaginary() == 0;
}

bool are_all(const Arg& arg, double number) {
  bool all = true;
  arg.for_each_leaf([&](const Arg& leaf) { all = all && is_number(leaf, number); });
  return all;
}

Dim item(const Arg& list, size_t axis, Dim otherwise) {
  const Args& items = list.items();
  if (list.is_none() || (list.is(Arg::Kind::List) && items.empty())) return otherwise;
  const Arg& found = items.empty() ? list : items[axis < items.size() ? axis : 0];
  return found.is(Arg::Kind::Int) ? found.dim() : -1;
}

Ints axes_of(const Arg& arg, size_t rank) {
  const auto count = static_cast<int64_t>(rank);
  Ints axes;
  bool are_valid = true;
  arg.for_each_leaf([&](const Arg& leaf) {
    const int64_t axis =
        leaf.is(Arg::Kind::Int) ? leaf.dim().static_value().value_or(count) : count;
    are_valid = are_valid && -count <= axis && axis < count;
    if (are_valid) axes.push_back(axis < 0 ? axis + count : axis);
  });
  return are_valid ? axes : Ints();
}

}  // namespace pt2c::quant
