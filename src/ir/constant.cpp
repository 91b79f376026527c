#include "ir/constant.h"

#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>

#include "base/checked.h"
#include "base/ids.h"
#include "base/limits.h"

namespace pt2c {
namespace {

Ints row_major_strides(const Ints& sizes) {
  return static_sizes(contiguous_strides(to_shape(sizes))).value_or(Ints{});
}

/// The number of elements from the first to the last, both counted.
int64_t span_of(const Constant& constant) {
  if (constant.numel() == 0) return 0;
  int64_t span = 1;
  for (size_t i = 0; i < constant.sizes.size(); ++i) {
    span = checked_add(span, checked_mul(constant.sizes[i] - 1, constant.strides[i]));
  }
  return span;
}

}  // namespace

Constant Constant::view_of(StoragePtr storage, DType dtype, Ints sizes, Ints strides,
                           int64_t offset, std::string_view what) {
  kRankLimit.enforce(sizes.size());
  const auto has_negative = [](const Ints& values) {
    return std::any_of(values.begin(), values.end(), [](int64_t value) { return value < 0; });
  };
  if (sizes.size() != strides.size() || has_negative(sizes) || has_negative(strides) ||
      offset < 0) {
    throw Error(fmt::format("the archive is damaged: {} has impossible sizes or strides", what));
  }
  Constant view{dtype, std::move(sizes), std::move(strides), offset, std::move(storage)};
  if (view.byte_size() == 0) view.offset = 0;
  const int64_t end = checked_mul(checked_add(view.offset, span_of(view)), info(dtype).bytes);
  if (static_cast<uint64_t>(end) > view.storage->size()) {
    throw Error(fmt::format("the archive is damaged: {} needs {} bytes, but its entry {} has {}",
                            what, end, view.storage->name(), view.storage->size()));
  }
  return view;
}

Constant Constant::from_bytes(DType dtype, Ints sizes, std::string bytes) {
  Ints strides = row_major_strides(sizes);
  Constant constant{dtype, std::move(sizes), std::move(strides), 0,
                    std::make_shared<Storage>(std::move(bytes))};
  if (constant.byte_size() != constant.storage->size()) {
    throw std::logic_error("a constant's elements do not fill its shape");
  }
  return constant;
}

Constant Constant::from_elements(DType dtype, Ints sizes, const std::vector<Element>& elements) {
  return from_bytes(dtype, std::move(sizes), store_elements(dtype, elements));
}

int64_t Constant::numel() const {
  int64_t count = 1;
  for (const int64_t size : sizes) count = checked_mul(count, size);
  return count;
}

uint64_t Constant::byte_size() const {
  return static_cast<uint64_t>(checked_mul(numel(), info(dtype).bytes));
}

bool Constant::is_contiguous() const {
  if (numel() == 0) return true;
  int64_t expected = 1;
  for (size_t i = sizes.size(); i-- > 0; expected *= sizes[i]) {
    if (sizes[i] != 1 && strides[i] != expected) return false;
  }
  return true;
}

ByteRange Constant::extent() const {
  const int64_t width = info(dtype).bytes;
  return {static_cast<uint64_t>(offset * width), static_cast<uint64_t>(span_of(*this) * width)};
}

bool Constant::is_same_view(const Constant& other) const {
  return storage == other.storage && dtype == other.dtype && offset == other.offset &&
         sizes == other.sizes && strides == other.strides && channel_scales == other.channel_scales;
}

size_t Constant::view_hash() const {
  size_t hash = hash_combine(std::hash<StoragePtr>()(storage), static_cast<size_t>(offset));
  for (const int64_t size : sizes) hash = hash_combine(hash, static_cast<size_t>(size));
  for (const int64_t stride : strides) hash = hash_combine(hash, static_cast<size_t>(stride));
  return hash;
}

std::optional<Constant> Constant::permuted(const Ints& axes) const {
  if (channel_scales) return std::nullopt;
  Constant view = *this;
  for (size_t i = 0; i < axes.size(); ++i) {
    view.sizes[i] = sizes[static_cast<size_t>(axes[i])];
    view.strides[i] = strides[static_cast<size_t>(axes[i])];
  }
  return view;
}

std::optional<Constant> Constant::reshaped(const Ints& new_sizes) const {
  const bool keeps_channels = !channel_scales || (!new_sizes.empty() && new_sizes[0] == sizes[0]);
  if (!is_contiguous() || !keeps_channels) return std::nullopt;
  return Constant{dtype, new_sizes, row_major_strides(new_sizes), offset, storage, channel_scales};
}

std::optional<Constant> Constant::sliced(size_t axis, int64_t start, int64_t length,
                                         int64_t step) const {
  if (channel_scales || length == 0) return std::nullopt;
  Constant view = *this;
  view.offset += start * strides[axis];
  view.sizes[axis] = length;
  if (length > 1) view.strides[axis] *= step;
  return view;
}

Constant Constant::as_pairs() const {
  Constant pairs = *this;
  pairs.dtype = real_dtype(dtype);
  pairs.offset *= 2;
  for (int64_t& stride : pairs.strides) stride = checked_mul(stride, 2);
  pairs.sizes.push_back(2);
  pairs.strides.push_back(1);
  return pairs;
}

std::string Constant::bytes() const {
  std::string all;
  all.reserve(byte_size());
  stream([&](Bytes chunk) { all += as_text(chunk); });
  return all;
}

std::vector<Element> Constant::elements() const {
  const auto width = static_cast<size_t>(info(dtype).bytes);
  std::vector<Element> all(static_cast<size_t>(numel()));
  Element* next = all.data();
  stream([&](Bytes chunk) {
    for (size_t at = 0; at < chunk.size(); at += width)
      new (next++) Element(load_element(dtype, &chunk[at]));  // Spares a slow copy.
  });
  return all;
}

}  // namespace pt2c
