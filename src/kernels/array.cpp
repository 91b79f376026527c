#include "kernels/array.h"

#include <algorithm>
#include <cstring>
#include <new>

#include "base/checked.h"
#include "base/limits.h"

namespace pt2c {
namespace {

template <typename T>
void gather_runs(const Runs& runs, const T* from, T* to) {
  const int64_t length = runs.length();
  const int64_t step = runs.step(0);
  runs.for_each([=](int64_t first, const Ints& offsets) {
    const T* source = from + offsets[0];
    if (step == 1) return void(std::copy_n(source, length, to + first));
    for (int64_t i = 0; i < length; ++i) to[first + i] = source[i * step];
  });
}

}  // namespace

int64_t count_of(const Ints& sizes, size_t first, size_t last) {
  int64_t count = 1;
  for (size_t i = first; i < std::min(last, sizes.size()); ++i)
    count = checked_mul(count, sizes[i]);
  return count;
}

Ints strides_of(const Ints& sizes) {
  Ints strides(sizes.size(), 1);
  for (size_t i = sizes.size(); i-- > 1;) strides[i - 1] = checked_mul(strides[i], sizes[i]);
  return strides;
}

void require_fit(bool fits) {
  if (!fits) throw Error("the sizes of its operands do not fit");
}

Ints broadcast_sizes(std::span<const Array> operands) {
  Ints sizes;
  for (const Array& x : operands) {
    if (x.rank() > std::ssize(sizes)) sizes.insert(sizes.begin(), x.rank() - sizes.size(), 1);
    for (int64_t back = 1; back <= x.rank(); ++back) {
      if (int64_t& size = sizes.end()[-back]; size == 1) size = x.size(-back);
    }
  }
  return sizes;
}

Ints broadcast_strides(const Array& x, const Ints& sizes) {
  require_fit(x.rank() <= std::ssize(sizes));
  Ints strides = strides_of(x.sizes());
  for (int64_t back = 1; back <= x.rank(); ++back) {
    require_fit(x.size(-back) == 1 || x.size(-back) == sizes.end()[-back]);
    if (x.size(-back) == 1) strides.end()[-back] = 0;
  }
  strides.insert(strides.begin(), sizes.size() - strides.size(), 0);
  return strides;
}

Array::Array(DType dtype, Ints sizes)
    : dtype_(dtype), width_(info(dtype).bytes), sizes_(std::move(sizes)), numel_(count_of(sizes_)) {
  require_fit(std::ranges::all_of(sizes_, [](int64_t size) { return size >= 0; }));
  const auto bytes = static_cast<size_t>(checked_mul(numel_, info(dtype).bytes));
  kTensorBytesLimit.enforce(bytes);
  // mimalloc's plain `new` aborts where memory runs out.
  data_ = {new (std::nothrow) std::byte[bytes], std::default_delete<std::byte[]>()};
  if (!data_) throw std::bad_alloc();
}

Array::Array(const Constant& constant) : Array(constant.dtype, constant.sizes) {
  std::byte* to = data();
  constant.stream([&](Bytes chunk) { to = std::copy(chunk.begin(), chunk.end(), to); });
}

Array Array::filled(DType dtype, Ints sizes, Element value) {
  const Array one(dtype, {});
  one.set(0, value);
  return one.expanded(sizes);
}

Array Array::of(std::span<const float> values, Ints sizes) {
  const Array x(DType::Float32, {std::ssize(values)});
  std::ranges::copy(values, x.data<float>());
  return x.reshaped(std::move(sizes));
}

Array Array::reshaped(Ints sizes) const {
  require_fit(count_of(sizes) == numel_ &&
              std::ranges::all_of(sizes, [](int64_t size) { return size >= 0; }));
  Array view = *this;
  view.sizes_ = std::move(sizes);
  return view;
}

Array Array::gathered(Ints sizes, const Ints& strides, int64_t offset) const {
  const Runs runs(sizes, {strides});
  if (runs.length() == numel_ && count_of(sizes) == numel_ && runs.step(0) == 1)
    return reshaped(std::move(sizes));
  Array y(dtype_, std::move(sizes));
  const auto gather = [&]<typename T>(T /*element*/) {
    if (y.numel() > 0) gather_runs(runs, data<T>() + offset, y.data<T>());
  };
  switch (width_) {
    case 1: gather(uint8_t{}); break;
    case 2: gather(uint16_t{}); break;
    case 4: gather(uint32_t{}); break;
    default: gather(uint64_t{});
  }
  return y;
}

Array Array::permuted(const Ints& axes) const {
  const Ints own = strides_of(sizes_);
  Ints sizes;
  Ints strides;
  for (const int64_t axis : axes) {
    sizes.push_back(size(axis));
    strides.push_back(own[axis]);
  }
  return gathered(std::move(sizes), strides, 0);
}

Array Array::sliced(int64_t axis, int64_t start, int64_t length, int64_t step) const {
  require_fit(length == 0 ||
              (start >= 0 && step > 0 && checked_mul(length - 1, step) < size(axis) - start));
  Ints sizes = sizes_;
  Ints strides = strides_of(sizes_);
  const int64_t offset = length > 0 ? start * strides[axis] : 0;
  sizes[axis] = length;
  strides[axis] *= length > 1 ? step : 1;
  return gathered(std::move(sizes), strides, offset);
}

Array Array::expanded(const Ints& sizes) const {
  return gathered(sizes, broadcast_strides(*this, sizes), 0);
}

Array Array::cast_to(DType dtype) const {
  if (dtype == dtype_) return *this;
  constexpr size_t kElementsAtOnce = 1 << 14;
  const Array y(dtype, sizes_);
  std::vector<std::byte> part;
  std::byte* to = y.data();
  for (Bytes rest = bytes(); !rest.empty();) {
    const size_t taken = std::min(rest.size(), kElementsAtOnce * width_);
    Transform{dtype_, Cast{dtype}}.apply(rest.first(taken), 0, part);
    to = std::copy(part.begin(), part.end(), to);
    rest = rest.subspan(taken);
  }
  return y;
}

Array Array::cloned() const {
  const Array y(dtype_, sizes_);
  std::ranges::copy(bytes(), y.data());
  return y;
}

Constant Array::to_constant() const {
  return Constant::from_bytes(dtype_, sizes_, std::string(as_text(bytes())));
}

Runs::Runs(const Ints& sizes, std::vector<Ints> strides) : strides_(strides.size()) {
  for (size_t axis = 0; axis < sizes.size(); ++axis) {
    if (sizes[axis] == 1) continue;
    bool continues = !sizes_.empty();
    for (size_t view = 0; view < strides.size(); ++view)
      continues = continues && strides_[view].back() == strides[view][axis] * sizes[axis];
    continues ? void(sizes_.back() *= sizes[axis]) : sizes_.push_back(sizes[axis]);
    for (size_t view = 0; view < strides.size(); ++view) {
      if (continues) strides_[view].pop_back();
      strides_[view].push_back(strides[view][axis]);
    }
  }
  if (!sizes_.empty()) return;
  sizes_ = {1};
  std::ranges::fill(strides_, Ints{1});
}

void Runs::for_each(const std::function<void(int64_t, const Ints&)>& visit) const {
  Ints index(sizes_.size() - 1);
  Ints offsets(strides_.size());
  const int64_t count = count_of(sizes_);
  for (int64_t first = 0; first < count; first += length()) {
    visit(first, offsets);
    for (size_t axis = index.size(); axis-- > 0;) {
      const bool wraps = ++index[axis] == sizes_[axis];
      for (size_t view = 0; view < offsets.size(); ++view)
        offsets[view] += strides_[view][axis] * (wraps ? 1 - sizes_[axis] : 1);
      if (!wraps) break;
      index[axis] = 0;
    }
  }
}

}  // namespace pt2c
