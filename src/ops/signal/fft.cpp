// torch.fft, as one transform for each axis.

#include "ops/complex/pairs.h"
#include "ops/ops.h"
#include "ops/signal/dft.h"

namespace pt2c {
namespace {

using Norm = std::optional<std::string_view>;

/// The axes to transform, and the length of the signal along each.
struct Extent {
  Ints axes;
  Shape lengths;
};

enum class Form : uint8_t { Whole, ToHalf, FromHalf };

/// Only the last of the axes is halved.
Tensor transformed(Tensor x, Form form, const Extent& extent, Transform transform) {
  if (extent.axes.empty()) {
    require(form == Form::Whole, "there is no axis to transform");
    return cast(x, complex_dtype(float_type(x.dtype())));
  }
  const int64_t last = extent.axes.back();
  const Dim length = extent.lengths.back();
  if (form == Form::Whole) x = full_spectrum(x, last, length, transform);
  if (form == Form::ToHalf) x = half_spectrum(x, last, length, transform);
  if (form == Form::FromHalf) x = slice(x, last, 0, length / 2 + 1);
  for (size_t i = 0; i + 1 < extent.axes.size(); ++i)
    x = full_spectrum(x, extent.axes[i], extent.lengths[i], transform);
  return form == Form::FromHalf ? real_signal(x, last, length, transform) : x;
}

/// Fills in what `s` and `dim` leave open. A size of -1 stands for the input's own.
Extent extent_of(Tensor x, Form form, const std::optional<Shape>& s,
                 const std::optional<Ints>& dim) {
  const int64_t count = s ? std::ssize(*s) : x.rank();
  Extent extent{dim.value_or(axis_range(x.rank() - count, x.rank())), {}};
  extent.lengths = s.value_or(Shape(extent.axes.size(), -1));
  require(extent.lengths.size() == extent.axes.size(), "`s` and `dim` differ in length");
  for (size_t i = 0; i < extent.axes.size(); ++i) {
    const Dim size = x.size(extent.axes[i]);
    const bool is_halved = form == Form::FromHalf && i + 1 == extent.axes.size();
    if (extent.lengths[i].is(-1)) extent.lengths[i] = is_halved ? (size - 1) * 2 : size;
  }
  return extent;
}

/// `norm` names the direction that divides by the length.
Transform transform_for(bool inverse, Norm norm) {
  if (norm == "ortho") return {inverse, Scaling::ByRootOfLength};
  require(!norm || norm == "forward" || norm == "backward", "the normalisation is unknown");
  return {inverse, inverse != (norm == "forward") ? Scaling::ByLength : Scaling::None};
}

Scaling scaling_numbered(int64_t number) {
  require(number >= 0 && number <= 2, "the normalisation is unknown");
  return static_cast<Scaling>(number);
}

struct Row {
  std::string_view one_axis;
  std::string_view two_axes;
  std::string_view any_axes;
  Form form;
  bool inverse;
};

constexpr Row kTransforms[] = {
    {"aten::fft_fft", "aten::fft_fft2", "aten::fft_fftn", Form::Whole, false},
    {"aten::fft_ifft", "aten::fft_ifft2", "aten::fft_ifftn", Form::Whole, true},
    {"aten::fft_rfft", "aten::fft_rfft2", "aten::fft_rfftn", Form::ToHalf, false},
    {"aten::fft_ihfft", "aten::fft_ihfft2", "aten::fft_ihfftn", Form::ToHalf, true},
    {"aten::fft_hfft", "aten::fft_hfft2", "aten::fft_hfftn", Form::FromHalf, false},
    {"aten::fft_irfft", "aten::fft_irfft2", "aten::fft_irfftn", Form::FromHalf, true},
};

Tensor fft(const Row& row, Tensor x, const std::optional<Shape>& s, const std::optional<Ints>& dim,
           Norm norm) {
  return transformed(x, row.form, extent_of(x, row.form, s, dim), transform_for(row.inverse, norm));
}

Tensor complex_to_complex(Tensor x, const Ints& axes, int64_t scaling, bool forward) {
  const Extent extent = extent_of(x, Form::Whole, {}, axes);
  return transformed(x, Form::Whole, extent, {!forward, scaling_numbered(scaling)});
}

Tensor real_to_complex(Tensor x, const Ints& axes, int64_t scaling, bool onesided) {
  const Form form = onesided ? Form::ToHalf : Form::Whole;
  return transformed(x, form, extent_of(x, form, {}, axes), {false, scaling_numbered(scaling)});
}

Tensor complex_to_real(Tensor x, const Ints& axes, int64_t scaling, Dim last_length) {
  Extent extent = extent_of(x, Form::FromHalf, {}, axes);
  if (!axes.empty()) extent.lengths.back() = last_length;
  return transformed(x, Form::FromHalf, extent, {true, scaling_numbered(scaling)});
}

/// Moves the zero frequency to the middle, or back. The two differ for odd sizes.
template <bool kToMiddle>
Tensor shift(Tensor x, const std::optional<Ints>& dim) {
  for (const int64_t axis : dim.value_or(axis_range(0, x.rank()))) {
    const Dim size = x.size(axis);
    const Dim head = kToMiddle ? size - size / 2 : size / 2;
    x = cat({narrow(x, axis, head, size - head), narrow(x, axis, 0, head)}, axis);
  }
  return x;
}

Tensor frequencies(Tensor cycles, Dim length, Scalar spacing, MaybeDType dtype) {
  return cast(cycles, dtype.value_or(DType::Float32)) * (1.0 / (spacing * length));
}

Tensor all_frequencies(Dim length, Scalar spacing, MaybeDType dtype) {
  return frequencies(shift<false>(iota(length, -(length / 2)), {}), length, spacing, dtype);
}

Tensor half_frequencies(Dim length, Scalar spacing, MaybeDType dtype) {
  return frequencies(iota(length / 2 + 1), length, spacing, dtype);
}

}  // namespace

void add_fft_rules(RuleSet& rules) {
  for (const Row& row : kTransforms) {
    const auto along_one = [&row](Tensor x, std::optional<Dim> n, int64_t dim, Norm norm) {
      return fft(row, x, Shape{n.value_or(-1)}, Ints{dim}, norm);
    };
    const auto along_many = [&row](Tensor x, const std::optional<Shape>& s,
                                   const std::optional<Ints>& dim,
                                   Norm norm) { return fft(row, x, s, dim, norm); };
    rules.add(row.one_axis, along_one).also_complex();
    rules.add(row.two_axes, along_many).also_complex();
    rules.add(row.any_axes, along_many).also_complex();
  }
  rules.add("aten::_fft_c2c", complex_to_complex).only_complex();
  rules.add("aten::_fft_r2c", real_to_complex);
  rules.add("aten::_fft_c2r", complex_to_real).only_complex();
  rules.add("aten::fft_fftshift", shift<true>).also_complex();
  rules.add("aten::fft_ifftshift", shift<false>).also_complex();
  rules.add("aten::fft_fftfreq", all_frequencies).also_complex();
  rules.add("aten::fft_rfftfreq", half_frequencies).also_complex();
}

}  // namespace pt2c
