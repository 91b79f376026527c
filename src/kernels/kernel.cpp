#include "kernels/kernel.h"

#include <algorithm>

namespace pt2c {
namespace {

Kernels table_of(std::initializer_list<void (*)(Kernels&)> families) {
  Kernels kernels;
  for (const auto add : families) add(kernels);
  return kernels;
}

const Kernels& reference_kernels() {
  static const Kernels kKernels =
      table_of({add_elementwise_kernels, add_movement_kernels, add_reduction_kernels});
  return kKernels;
}

const Kernels& fast_kernels() {
  static const Kernels kKernels = table_of({add_fast_elementwise_kernels, add_fast_layer_kernels});
  return kKernels;
}

const Kernel* find_in(const Kernels& kernels, std::string_view op) {
  const auto found = kernels.find(op);
  return found == kernels.end() ? nullptr : &found->second;
}

}  // namespace

Array KernelCall::tensor(size_t position) const {
  const ValueId id = args[position].value();
  return id ? operands[id.index] : Array();
}

Arrays KernelCall::tensors(size_t position) const {
  Arrays all;
  for (const Arg& item : args[position].items()) all.push_back(operands[item.value().index]);
  return all;
}

Ints KernelCall::integers(size_t position) const {
  Ints all;
  for (const Arg& item : args[position].items()) all.push_back(item.dim().constant_term());
  return all;
}

const Kernel* reference_kernel(std::string_view op) { return find_in(reference_kernels(), op); }
const Kernel* fast_kernel(std::string_view op) { return find_in(fast_kernels(), op); }

std::vector<std::string_view> operators_with_kernels() {
  std::vector<std::string_view> ops;
  for (const auto& [op, kernel] : reference_kernels()) ops.push_back(op);
  for (const auto& [op, kernel] : fast_kernels()) {
    if (reference_kernel(op) == nullptr) ops.push_back(op);
  }
  return ops;
}

Array as_rows(const Array& x, const Ints& axes) {
  Ints order;
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    if (std::ranges::count(axes, axis) == 0) order.push_back(axis);
  }
  const size_t kept = order.size();
  order.insert(order.end(), axes.begin(), axes.end());
  const Array moved = x.permuted(order);
  return moved.reshaped({count_of(moved.sizes(), 0, kept), count_of(moved.sizes(), kept)});
}

Ints reduced_sizes(const Array& x, const Ints& axes, bool keeps_axes) {
  Ints sizes;
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    const bool is_reduced = std::ranges::count(axes, axis) > 0;
    if (!is_reduced || keeps_axes) sizes.push_back(is_reduced ? 1 : x.size(axis));
  }
  return sizes;
}

MatrixPairs::MatrixPairs(const Array& a, const Array& b)
    : rows(a.size(-2)), terms(a.size(-1)), columns(b.size(-1)) {
  require_fit(b.size(-2) == terms);
  const auto batch_of = [](const Array& x) {
    return Array(DType::Bool, {x.sizes().begin(), x.sizes().end() - 2});
  };
  const Arrays batches{batch_of(a), batch_of(b)};
  sizes = broadcast_sizes(batches);
  const Runs runs(sizes,
                  {broadcast_strides(batches[0], sizes), broadcast_strides(batches[1], sizes)});
  runs.for_each([&](int64_t /*first*/, const Ints& at) {
    for (int64_t i = 0; i < runs.length(); ++i) {
      offsets.emplace_back((at[0] + i * runs.step(0)) * rows * terms,
                           (at[1] + i * runs.step(1)) * terms * columns);
    }
  });
  sizes.insert(sizes.end(), {rows, columns});
}

}  // namespace pt2c
