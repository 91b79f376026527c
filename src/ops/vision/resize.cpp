// Reads the arguments of the upsampling operators.

#include "ops/vision/resize.h"

#include <numeric>

#include "ops/vision/window.h"
#include "sym/dim_pool.h"

namespace pt2c {
namespace {

using MaybeScale = std::optional<double>;
using MaybeSizes = const std::optional<Shape>&;
using MaybeScales = const std::optional<std::vector<double>>&;

struct Form {
  std::string_view op;
  /// The overload that takes either sizes or a list of scale factors.
  std::string_view vec_op;
  Filter filter;
  bool antialias = false;
};

constexpr Form kNearest2d = {"aten::upsample_nearest2d", "aten::upsample_nearest2d.vec",
                             Filter::Nearest};
constexpr Form kBilinear2d = {"aten::upsample_bilinear2d", "aten::upsample_bilinear2d.vec",
                              Filter::Linear};

constexpr Form kForms[] = {
    {"aten::upsample_nearest1d", "aten::upsample_nearest1d.vec", Filter::Nearest},
    kNearest2d,
    {"aten::upsample_nearest3d", "aten::upsample_nearest3d.vec", Filter::Nearest},
    {"aten::_upsample_nearest_exact1d", "aten::_upsample_nearest_exact1d.vec",
     Filter::NearestExact},
    {"aten::_upsample_nearest_exact2d", "aten::_upsample_nearest_exact2d.vec",
     Filter::NearestExact},
    {"aten::_upsample_nearest_exact3d", "aten::_upsample_nearest_exact3d.vec",
     Filter::NearestExact},
    {"aten::upsample_linear1d", "aten::upsample_linear1d.vec", Filter::Linear},
    kBilinear2d,
    {"aten::upsample_trilinear3d", "aten::upsample_trilinear3d.vec", Filter::Linear},
    {"aten::upsample_bicubic2d", "aten::upsample_bicubic2d.vec", Filter::Cubic},
    {"aten::_upsample_bilinear2d_aa", "aten::_upsample_bilinear2d_aa.vec", Filter::Linear, true},
    {"aten::_upsample_bicubic2d_aa", "aten::_upsample_bicubic2d_aa.vec", Filter::Cubic, true},
    {"aten::_upsample_lanczos2d_aa", "aten::_upsample_lanczos2d_aa.vec", Filter::Lanczos, true},
};

/// A symbol of its own, whose range a target may plan memory from.
Dim scaled_at_run_time(Dim size, double scale) {
  const Dim scaled = to_size(cast(Tensor(size) * scale, DType::Int64));
  const int64_t most = size.range().max;
  if (const Atom* symbol = scaled.as_symbol(); symbol != nullptr && most <= INT32_MAX) {
    const auto bound = static_cast<int64_t>(static_cast<double>(most) * scale);
    scaled.polynomial()->pool->narrow(*symbol, {0, bound});
  }
  return scaled;
}

/// `int(size * scale)`, as Python computes it.
Dim scaled_size(Dim size, double scale) {
  constexpr int64_t kDenominator = 1024;
  require(scale > 0 && scale < INT32_MAX, "a scale factor is out of range");
  const double numerator = scale * kDenominator;
  if (numerator != std::floor(numerator)) return scaled_at_run_time(size, scale);
  const int64_t common = std::gcd(static_cast<int64_t>(numerator), kDenominator);
  return size * (static_cast<int64_t>(numerator) / common) / (kDenominator / common);
}

Resizing resizing_of(const Form& form, Tensor x, const Shape& sizes, bool align_corners,
                     const std::vector<MaybeScale>& scales) {
  require(std::ssize(sizes) + 2 == x.rank() && sizes.size() <= scales.size(),
          "there is not one size for each spatial axis");
  Resizing resizing{form.filter, form.antialias, align_corners};
  const Shape from = last_sizes(x, sizes.size());
  for (size_t i = 0; i < sizes.size(); ++i) {
    require(possibly(from[i] > 0 && sizes[i] > 0), "a spatial axis is empty");
    const bool uses_scale = !align_corners && scales[i] > 0.0;
    resizing.axes.push_back({from[i], sizes[i], uses_scale ? scales[i] : std::nullopt});
  }
  return resizing;
}

Resizing vec_resizing_of(const Form& form, Tensor x, MaybeSizes sizes, bool align_corners,
                         MaybeScales scales) {
  if (sizes) return resizing_of(form, x, *sizes, align_corners, std::vector<MaybeScale>(3));
  if (!scales) refuse("it is given neither sizes nor scale factors");
  Shape scaled = last_sizes(x, scales->size());
  for (size_t i = 0; i < scaled.size(); ++i) scaled[i] = scaled_size(scaled[i], (*scales)[i]);
  return resizing_of(form, x, scaled, align_corners, {scales->begin(), scales->end()});
}

Tensor nearest2d(Tensor x, MaybeSizes sizes, MaybeScales scales) {
  const Resizing resizing = vec_resizing_of(kNearest2d, x, sizes, false, scales);
  return primitive(kNearest2d.vec_op, {x, sizes, scales},
                   {x.dtype(), with_last_sizes(x, resizing.sizes())});
}

Tensor bilinear2d(Tensor x, MaybeSizes sizes, bool align_corners, MaybeScales scales) {
  const Resizing resizing = vec_resizing_of(kBilinear2d, x, sizes, align_corners, scales);
  return primitive(kBilinear2d.vec_op, {x, sizes, align_corners, scales},
                   {x.dtype(), with_last_sizes(x, resizing.sizes())});
}

}  // namespace

Shape Resizing::sizes() const {
  Shape shape;
  for (const ResizedAxis& axis : axes) shape.push_back(axis.to);
  return shape;
}

void add_for_every_resizing(RuleSet& rules, MaybeTensor (*resize)(Tensor, const Resizing&),
                            bool with_antialiasing, bool with_cubic) {
  for (const Form& form : kForms) {
    if ((form.antialias && !with_antialiasing) || (form.filter == Filter::Cubic && !with_cubic))
      continue;
    if (Resizing{form.filter}.is_nearest()) {
      rules.add(form.op, [&form, resize](Tensor x, const Shape& sizes, MaybeScale first,
                                         MaybeScale second, MaybeScale third) {
        return resize(x, resizing_of(form, x, sizes, false, {first, second, third}));
      });
      rules.add(form.vec_op, [&form, resize](Tensor x, MaybeSizes sizes, MaybeScales scales) {
        return resize(x, vec_resizing_of(form, x, sizes, false, scales));
      });
      continue;
    }
    rules.add(form.op, [&form, resize](Tensor x, const Shape& sizes, bool align, MaybeScale first,
                                       MaybeScale second, MaybeScale third) {
      return resize(x, resizing_of(form, x, sizes, align, {first, second, third}));
    });
    rules.add(form.vec_op,
              [&form, resize](Tensor x, MaybeSizes sizes, bool align, MaybeScales scales) {
                return resize(x, vec_resizing_of(form, x, sizes, align, scales));
              });
  }
}

void add_resize_rules(RuleSet& rules) {
  rules.define(kNearest2d.vec_op, nearest2d);
  rules.define(kBilinear2d.vec_op, bilinear2d);
  add_for_every_resizing(rules, resample);
}

}  // namespace pt2c
