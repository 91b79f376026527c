#include "ir/constant.h"

#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>
#include <utility>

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

int64_t elements_after(const Ints& sizes, size_t axis) {
  return product(to_shape({sizes.begin() + static_cast<ptrdiff_t>(axis) + 1, sizes.end()}))
      .constant_term();
}

/// The axis along which the factors lie, unless a reshape has cut or merged it.
std::optional<size_t> axis_of(const Scale& scale, const Ints& sizes) {
  for (size_t axis = 0; axis < sizes.size(); ++axis) {
    if (sizes[axis] == std::ssize(*scale.factors) && elements_after(sizes, axis) == scale.run)
      return axis;
  }
  return std::nullopt;
}

/// Has `move(scale, axis)` fit each scale of `view` to it. `before` are the sizes that it had.
/// The view keeps each run of `intact` elements as it is, and so any scale that repeats in one.
template <typename Move>
std::optional<Constant> with_scales_moved(Constant view, const Ints& before, int64_t intact,
                                          Move move) {
  for (Transform& transform : view.transforms) {
    auto* scale = std::get_if<Scale>(&transform.action);
    if (scale == nullptr || scale->factors->size() == 1) continue;
    if (intact > 1 && intact % checked_mul(scale->run, std::ssize(*scale->factors)) == 0) continue;
    const std::optional<size_t> axis = axis_of(*scale, before);
    if (!axis) return std::nullopt;
    scale->run = elements_after(view.sizes, move(*scale, *axis));
  }
  return view;
}

/// The strides that give the same elements new sizes, if only evenly spaced axes are merged.
std::optional<Ints> strides_for(const Constant& from, const Ints& sizes) {
  Ints strides(sizes.size());
  size_t old_axis = from.sizes.size();
  // What is not yet handed out of the run of evenly spaced elements at hand.
  int64_t left = 1;
  int64_t stride = 1;
  for (size_t axis = sizes.size(); axis-- > 0;) {
    while (left % sizes[axis] != 0) {
      if (from.sizes[--old_axis] == 1) continue;
      if (left == 1) stride = from.strides[old_axis];
      if (from.strides[old_axis] != stride * left) return std::nullopt;
      left *= from.sizes[old_axis];
    }
    strides[axis] = stride;
    stride *= sizes[axis];
    left /= sizes[axis];
  }
  return strides;
}

Constant followed_by(Constant constant, decltype(Transform::action) action, DType result) {
  constant.transforms.push_back({std::exchange(constant.dtype, result), std::move(action)});
  return constant;
}

Constant without_last_transform(Constant constant) {
  constant.dtype = constant.transforms.back().from;
  constant.transforms.pop_back();
  return constant;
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
  const int64_t width = info(stored_dtype()).bytes;
  return {static_cast<uint64_t>(offset * width), static_cast<uint64_t>(span_of(*this) * width)};
}

bool Constant::is_same_view(const Constant& other) const {
  return storage == other.storage && is_like_view(other);
}

bool Constant::is_like_view(const Constant& other) const {
  return dtype == other.dtype && offset == other.offset && sizes == other.sizes &&
         strides == other.strides && transforms == other.transforms;
}

size_t Constant::view_hash() const {
  size_t hash = hash_combine(std::hash<StoragePtr>()(storage), static_cast<size_t>(offset));
  for (const int64_t size : sizes) hash = hash_combine(hash, static_cast<size_t>(size));
  for (const int64_t stride : strides) hash = hash_combine(hash, static_cast<size_t>(stride));
  return hash;
}

std::optional<Constant> Constant::permuted(const Ints& axes) const {
  Constant view = *this;
  for (size_t i = 0; i < axes.size(); ++i) {
    view.sizes[i] = sizes[static_cast<size_t>(axes[i])];
    view.strides[i] = strides[static_cast<size_t>(axes[i])];
  }
  return with_scales_moved(std::move(view), sizes, 1, [&](const Scale&, size_t axis) {
    return static_cast<size_t>(std::find(axes.begin(), axes.end(), axis) - axes.begin());
  });
}

std::optional<Constant> Constant::reshaped(const Ints& new_sizes) const {
  if (!product(to_shape(new_sizes)).is(numel())) return std::nullopt;
  const std::optional<Ints> new_strides =
      is_contiguous() ? row_major_strides(new_sizes) : strides_for(*this, new_sizes);
  if (!new_strides) return std::nullopt;
  return Constant{dtype, new_sizes, *new_strides, offset, storage, transforms};
}

std::optional<Constant> Constant::sliced(size_t axis, int64_t start, int64_t length,
                                         int64_t step) const {
  if (length == 0) return std::nullopt;
  Constant view = *this;
  view.offset += start * strides[axis];
  view.sizes[axis] = length;
  if (length > 1) view.strides[axis] *= step;
  return with_scales_moved(std::move(view), sizes, elements_after(sizes, axis),
                           [&](Scale& scale, size_t scaled_axis) {
                             if (scaled_axis != axis) return scaled_axis;
                             std::vector<float> kept;
                             for (int64_t i = 0; i < length; ++i)
                               kept.push_back((*scale.factors)[start + i * step]);
                             scale.factors = std::make_shared<std::vector<float>>(std::move(kept));
                             return axis;
                           });
}

Constant Constant::scaled(size_t axis, std::vector<float> factors) const {
  const int64_t run = factors.size() == 1 ? numel() : elements_after(sizes, axis);
  return followed_by(*this, Scale{std::make_shared<std::vector<float>>(std::move(factors)), run},
                     dtype);
}

Constant Constant::cast_to(DType other) const {
  return other == dtype ? *this : followed_by(*this, Cast{other}, other);
}

std::optional<Constant> Constant::narrow_form() const {
  if (dtype != DType::Float32 || transforms.empty() || !is_half(transforms.back().from))
    return std::nullopt;
  return without_last_transform(*this);
}

Constant Constant::with_sign_flipped() const {
  if (!transforms.empty() && std::holds_alternative<FlipSign>(transforms.back().action))
    return without_last_transform(*this);
  return followed_by(*this, FlipSign{}, dtype == DType::Int8 ? DType::UInt8 : DType::Int8);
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
