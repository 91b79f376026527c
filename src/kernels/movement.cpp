// Reference kernels that move elements, and look at none but their indices.

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "kernels/kernel.h"
#include "kernels/scalar_functions.h"

namespace pt2c {
namespace {

Ints indices_in(const Array& index, int64_t size) {
  const Array wide = index.cast_to(DType::Int64);
  Ints all(wide.data<int64_t>(), wide.data<int64_t>() + wide.numel());
  for (const int64_t each : all) {
    if (each < 0 || each >= size)
      throw Error(fmt::format("the index {} is out of range for a size of {}", each, size));
  }
  return all;
}

Array slice(const KernelCall& call) {
  const Array x = call.tensor(0);
  const int64_t axis = call.integer(1);
  const int64_t step = call.integer(4);
  require_fit(step > 0);
  const auto within = [size = x.size(axis)](int64_t bound) {
    return std::clamp<int64_t>(bound < 0 ? bound + size : bound, 0, size);
  };
  const int64_t start = within(call.integer(2));
  const int64_t span = within(call.integer(3)) - start;
  return x.sliced(axis, start, span > 0 ? (span - 1) / step + 1 : 0, step);
}

Arrays split(const Array& x, int64_t axis, const Ints& lengths) {
  Arrays parts;
  int64_t start = 0;
  for (const int64_t length : lengths) {
    parts.push_back(x.sliced(axis, start, length));
    start += length;
  }
  return parts;
}

Array cat(const KernelCall& call) {
  const Arrays parts = call.tensors(0);
  const int64_t axis = call.integer(1);
  Ints sizes = parts[0].sizes();
  int64_t length = 0;
  for (const Array& part : parts) {
    length += sizes[axis] = part.size(axis);
    require_fit(part.sizes() == sizes);
  }
  sizes[axis] = length;
  const Array y(call.dtype, sizes);
  const int64_t rows = y.numel() > 0 ? count_of(sizes, 0, axis) : 0;
  std::byte* to = y.data();
  for (int64_t row = 0; row < rows; ++row) {
    for (const Array& part : parts) {
      const size_t bytes = part.bytes().size() / rows;
      to = std::copy_n(part.data() + row * bytes, bytes, to);
    }
  }
  return y;
}

Array index_select(const KernelCall& call) {
  const Array x = call.tensor(0);
  const int64_t axis = call.integer(1);
  const Array index = call.tensor(2);
  const Ints indices = indices_in(index, x.size(axis));
  Ints sizes = x.sizes();
  sizes.insert(sizes.erase(sizes.begin() + axis), index.sizes().begin(), index.sizes().end());
  const Array y(x.dtype(), sizes);
  const size_t bytes = count_of(x.sizes(), axis + 1) * x.width();
  std::byte* to = y.data();
  for (int64_t row = 0, rows = count_of(x.sizes(), 0, axis); row < rows && y.numel() > 0; ++row) {
    for (const int64_t each : indices)
      to = std::copy_n(x.data() + (row * x.size(axis) + each) * bytes, bytes, to);
  }
  return y;
}

/// For each element of `index`, the place in `x` that a gather or a scatter means by it.
Ints places_in(const Array& x, int64_t axis, const Array& index) {
  for (int64_t other = 0; other < x.rank(); ++other)
    require_fit(other == axis || index.size(other) <= x.size(other));
  Ints places = indices_in(index, x.size(axis));
  Ints strides = strides_of(x.sizes());
  const int64_t stride = std::exchange(strides[axis], 0);
  const Runs runs(index.sizes(), {strides});
  runs.for_each([&](int64_t first, const Ints& offsets) {
    for (int64_t i = 0; i < runs.length(); ++i)
      places[first + i] = places[first + i] * stride + offsets[0] + i * runs.step(0);
  });
  return places;
}

Array gather(const KernelCall& call) {
  const Array x = call.tensor(0);
  const Array y(x.dtype(), call.tensor(2).sizes());
  std::byte* to = y.data();
  for (const int64_t place : places_in(x, call.integer(1), call.tensor(2)))
    to = std::copy_n(x.data() + place * x.width(), x.width(), to);
  return y;
}

/// `combine` is a pointwise primitive. With none, the source replaces what was there.
Array scatter(const KernelCall& call, std::string_view combine) {
  const Array y = call.tensor(0).cloned();
  const Array source = call.tensor(3);
  require_fit(source.sizes() == call.tensor(2).sizes());
  const ScalarFunction function = combine.empty() ? nullptr : scalar_functions().at(combine);
  int64_t next = 0;
  for (const int64_t place : places_in(y, call.integer(1), call.tensor(2))) {
    const Element value = source.at(next++);
    y.set(place, function != nullptr ? function(y.at(place), value).value() : value);
  }
  return y;
}

Array scatter_reduce(const KernelCall& call) {
  const std::string_view reduce = call.args[4].text();
  return scatter(call, reduce == "prod"   ? "aten::mul.Tensor"
                       : reduce == "amax" ? "aten::maximum"
                                          : "aten::minimum");
}

Array nonzero(const KernelCall& call) {
  const Array mask = call.tensor(0);
  const Ints strides = strides_of(mask.sizes());
  const std::span<const uint8_t> truths(mask.data<uint8_t>(), mask.numel());
  const Array y(DType::Int64, {mask.numel() - std::ranges::count(truths, 0), mask.rank()});
  auto* to = y.data<int64_t>();
  for (int64_t i = 0; i < mask.numel(); ++i) {
    for (int64_t axis = 0; truths[i] != 0 && axis < mask.rank(); ++axis)
      *to++ = i / strides[axis] % mask.size(axis);
  }
  return y;
}

}  // namespace

void add_movement_kernels(Kernels& kernels) {
  using Call = const KernelCall&;
  const auto add = [&](std::string_view op, Array (*kernel)(Call)) {
    kernels[op] = [kernel](Call call) { return Arrays{kernel(call)}; };
  };
  add("aten::view", [](Call call) { return call.tensor(0).reshaped(call.integers(1)); });
  add("aten::permute", [](Call call) { return call.tensor(0).permuted(call.integers(1)); });
  add("aten::expand", [](Call call) { return call.tensor(0).expanded(call.integers(1)); });
  add("aten::full", [](Call call) { return call.tensor(1).expanded(call.integers(0)); });
  add("aten::slice.Tensor", slice);
  add("aten::cat", cat);
  add("aten::index_select", index_select);
  add("aten::gather", gather);
  add("aten::scatter.src", [](Call call) { return scatter(call, ""); });
  add("aten::scatter_add", [](Call call) { return scatter(call, "aten::add.Tensor"); });
  add("aten::scatter_reduce.two", scatter_reduce);
  add("aten::nonzero", nonzero);
  for (const std::string_view op : {"aten::sym_size.int", "pt2c::measure"}) {
    add(op, [](Call call) {
      return Array::filled(DType::Int64, {},
                           Element::of_integer(call.tensor(0).size(call.integer(1))));
    });
  }
  kernels["aten::split_with_sizes"] = [](Call call) {
    return split(call.tensor(0), call.integer(2), call.integers(1));
  };
  kernels["pt2c::split_rows"] = [](Call call) {
    return split(call.tensor(0), 0, indices_in(call.tensor(1), call.tensor(0).size(0) + 1));
  };
  kernels["pt2c::check"] = [](Call call) {
    if (call.tensor(0).at(0).integer != 0) return Arrays();
    throw Error(fmt::format("check failed: {}", call.args[1].text()));
  };
}

}  // namespace pt2c
