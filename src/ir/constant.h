#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "archive/storage.h"
#include "base/element.h"
#include "ir/transform.h"
#include "sym/dim.h"

namespace pt2c {

/// A tensor whose values are known: a strided view of a storage, and what is still to be done to
/// its elements. Neither costs anything until the bytes are written.
struct Constant {
  /// After the transforms.
  DType dtype = DType::Float32;
  Ints sizes;
  Ints strides;        ///< In elements.
  int64_t offset = 0;  ///< In elements.
  StoragePtr storage;
  std::vector<Transform> transforms = {};

  /// Throws an Error that names `what` unless every element lies inside the storage.
  static Constant view_of(StoragePtr storage, DType dtype, Ints sizes, Ints strides, int64_t offset,
                          std::string_view what);
  static Constant from_bytes(DType dtype, Ints sizes, std::string bytes);
  static Constant from_elements(DType dtype, Ints sizes, const std::vector<Element>& elements);

  DType stored_dtype() const { return transforms.empty() ? dtype : transforms[0].from; }
  int64_t numel() const;
  uint64_t byte_size() const;
  bool is_contiguous() const;
  /// The part of the storage between the first and the last element.
  ByteRange extent() const;
  /// Whether `extent()` is this tensor, byte for byte, in row-major order.
  bool is_stored_as_is() const { return is_contiguous() && transforms.empty(); }
  /// Whether the two are the same view of the same bytes, as tied weights are.
  bool is_same_view(const Constant& other) const;
  /// Whether they would be, if their storages were one.
  bool is_like_view(const Constant& other) const;
  /// Equal where `is_same_view` holds. It varies from run to run, so it must reach no output.
  size_t view_hash() const;

  /// Each of these is empty where it cannot be a view.
  std::optional<Constant> permuted(const Ints& axes) const;
  std::optional<Constant> reshaped(const Ints& new_sizes) const;
  std::optional<Constant> sliced(size_t axis, int64_t start, int64_t length, int64_t step) const;
  /// A complex tensor as a real one with a last axis of 2.
  Constant as_pairs() const;

  /// Slice `i` of `axis` times `factors[i]`. For float32.
  Constant scaled(size_t axis, std::vector<float> factors) const;
  Constant cast_to(DType other) const;
  /// The float16 or bfloat16 constant that this is the float32 cast of, if it is one.
  std::optional<Constant> narrow_form() const;
  /// int8 `n` as uint8 `n + 128`, or the other way round.
  Constant with_sign_flipped() const;

  /// Hands over the bytes in row-major order, a bounded chunk at a time. A checksum that fails
  /// throws an Error after the last chunk.
  void stream(const std::function<void(Bytes)>& consume) const;
  /// For a reader that goes part by part, and calls `storage->check()` at the end.
  void stream_unchecked(const std::function<void(Bytes)>& consume) const;
  /// These two hold everything in memory.
  std::string bytes() const;
  std::vector<Element> elements() const;
};

}  // namespace pt2c
