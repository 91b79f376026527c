#pragma once

// The executor's kernels: one for each primitive that no decomposition serves, in any dtype, and a
// faster one in float32 for the operators on which models spend their time.

#include <optional>
#include <unordered_map>

#include "kernels/array.h"
#include "pt2c/error.h"
#include "schema/arg.h"

namespace pt2c {

/// A canonical call whose sizes are all known.
struct KernelCall {
  std::string_view op;
  /// A value's id is its place among `operands`.
  Args args;
  Arrays operands;
  /// Of the first result. The sizes are empty where the data decide them.
  DType dtype;
  Ints sizes;
  /// Whether a result that PyTorch leaves undefined throws an Error, rather than being any number.
  bool is_strict = false;

  /// Empty for None.
  Array tensor(size_t position) const;
  Arrays tensors(size_t position) const;
  int64_t integer(size_t position) const { return args[position].dim().constant_term(); }
  Ints integers(size_t position) const;
};

/// Throws an Error where PyTorch would, such as at an index that is out of range.
using Kernel = std::function<Arrays(const KernelCall&)>;
using Kernels = std::unordered_map<std::string_view, Kernel>;

/// These compute in int64 and double, and give the same bits on every processor. Null if there is
/// none.
const Kernel* reference_kernel(std::string_view op);
/// These take float32, and may round otherwise on each processor. Null if there is none.
const Kernel* fast_kernel(std::string_view op);
std::vector<std::string_view> operators_with_kernels();

void add_elementwise_kernels(Kernels& kernels);
void add_movement_kernels(Kernels& kernels);
void add_reduction_kernels(Kernels& kernels);
void add_fast_elementwise_kernels(Kernels& kernels);
void add_fast_layer_kernels(Kernels& kernels);

/// `x` as a matrix that has a row for each place outside `axes`.
Array as_rows(const Array& x, const Ints& axes);
Ints reduced_sizes(const Array& x, const Ints& axes, bool keeps_axes);

/// The matrices of a batched product, whose leading axes broadcast.
struct MatrixPairs {
  MatrixPairs(const Array& a, const Array& b);

  int64_t rows, terms, columns;
  /// Of the result.
  Ints sizes;
  /// For each of the result's matrices, the first elements of its factors.
  std::vector<std::pair<int64_t, int64_t>> offsets;
};

}  // namespace pt2c
