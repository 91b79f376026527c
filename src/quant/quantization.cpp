#include "quant/quantization.h"

#include <fmt/core.h>

#include <cmath>

#include "base/element.h"

namespace pt2c::quant {

double rounded(double value, DType dtype) {
  return is_floating(dtype) ? round_to(dtype, Element::of_real(value)).real : value;
}

double Quantization::value_of(int64_t code, size_t channel, DType result) const {
  const auto widened = static_cast<double>(code);
  const auto zero = static_cast<double>(zero_points[channel]);
  // Per channel PyTorch subtracts integers, and per tensor it converts the code first.
  const double steps =
      axis ? rounded(widened - zero, arithmetic) : rounded(rounded(widened, result) - zero, result);
  return rounded(rounded(steps * rounded(scales[channel], arithmetic), arithmetic), result);
}

int64_t Quantization::code_of(double value, size_t channel) const {
  const double steps = rounded(value * rounded(1 / scales[channel], arithmetic), arithmetic);
  const double code = std::nearbyint(steps) + static_cast<double>(zero_points[channel]);
  if (code >= static_cast<double>(max)) return max;
  return code > static_cast<double>(min) ? static_cast<int64_t>(code) : min;
}

bool Quantization::has_grid_of(const Quantization& other) const {
  return dtype == other.dtype && scales == other.scales && zero_points == other.zero_points &&
         (scales.size() == 1 || axis == other.axis);
}

bool Quantization::passes_through(const Quantization& next) const {
  return has_grid_of(next) && next.min <= min && max <= next.max;
}

std::string to_string(const Quantization& quantization) {
  std::string text = pt2c::to_string(quantization.dtype);
  if (quantization.min != integer_min(quantization.dtype) ||
      quantization.max != integer_max(quantization.dtype)) {
    text += fmt::format(" from {} to {}", quantization.min, quantization.max);
  }
  if (quantization.scales.size() > 1) {
    return fmt::format("{}, per channel along axis {}", text, quantization.axis.value_or(0));
  }
  return fmt::format("{}, scale {:.7g}, zero point {}", text, quantization.scales[0],
                     quantization.zero_points[0]);
}

}  // namespace pt2c::quant
