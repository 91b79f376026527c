#pragma once

// Tensors in memory, as the executor's kernels take and give them.

#include <functional>
#include <memory>
#include <span>

#include "ir/constant.h"

namespace pt2c {

/// Elements in row-major order. Copies share them, so only its maker may write to one.
class Array {
 public:
  /// Stands for an argument that is None.
  Array() = default;
  /// Its elements are not set.
  Array(DType dtype, Ints sizes);
  /// Reads all of it.
  explicit Array(const Constant& constant);
  static Array filled(DType dtype, Ints sizes, Element value);
  static Array of(std::span<const float> values, Ints sizes);

  explicit operator bool() const { return data_ != nullptr; }
  DType dtype() const { return dtype_; }
  const Ints& sizes() const { return sizes_; }
  int64_t rank() const { return std::ssize(sizes_); }
  /// `axis` may count from the end.
  int64_t size(int64_t axis) const { return sizes_.at(axis < 0 ? axis + rank() : axis); }
  int64_t numel() const { return numel_; }
  /// The bytes of one element.
  size_t width() const { return width_; }
  Bytes bytes() const { return {data_.get(), numel_ * width_}; }

  template <typename T = std::byte>
  T* data() const {
    return reinterpret_cast<T*>(data_.get());
  }
  std::span<float> floats() const { return {data<float>(), static_cast<size_t>(numel_)}; }
  Element at(int64_t index) const { return load_element(dtype_, data() + index * width_); }
  void set(int64_t index, Element x) const { store_element(dtype_, x, data() + index * width_); }

  /// Shares the elements. Throws an Error if their number differs.
  Array reshaped(Ints sizes) const;
  Array permuted(const Ints& axes) const;
  /// `length` slices of `axis`, which must lie inside it.
  Array sliced(int64_t axis, int64_t start, int64_t length, int64_t step = 1) const;
  Array expanded(const Ints& sizes) const;
  Array cast_to(DType dtype) const;
  /// A copy that the caller may write to.
  Array cloned() const;
  Constant to_constant() const;

 private:
  Array gathered(Ints sizes, const Ints& strides, int64_t offset) const;

  DType dtype_ = DType::Float32;
  size_t width_ = 0;
  Ints sizes_;
  int64_t numel_ = 0;
  std::shared_ptr<std::byte> data_;
};

using Arrays = std::vector<Array>;

/// The product of the sizes from `first` up to `last`.
int64_t count_of(const Ints& sizes, size_t first = 0, size_t last = SIZE_MAX);
Ints strides_of(const Ints& sizes);
/// Both throw an Error if the sizes do not broadcast.
Ints broadcast_sizes(std::span<const Array> operands);
Ints broadcast_strides(const Array& x, const Ints& sizes);
/// Throws an Error that the operands' sizes do not fit, unless they do.
void require_fit(bool fits);

/// The runs along the last axis of several strided views of one shape, with axes merged where they
/// can be.
class Runs {
 public:
  Runs(const Ints& sizes, std::vector<Ints> strides);

  int64_t length() const { return sizes_.back(); }
  int64_t step(size_t view) const { return strides_[view].back(); }
  /// Calls `visit(first, offsets)`: a run's place in row-major order, and in each view.
  void for_each(const std::function<void(int64_t first, const Ints& offsets)>& visit) const;

 private:
  Ints sizes_;
  std::vector<Ints> strides_;
};

}  // namespace pt2c
