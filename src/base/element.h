#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "base/dtype.h"

namespace pt2c {

/// One element of a real tensor, widened: `integer` for bool and integer dtypes, else `real`.
struct Element {
  static Element of_integer(int64_t value) { return {value, static_cast<double>(value), false}; }
  static Element of_real(double value) { return {0, value, true}; }

  int64_t integer = 0;
  double real = 0;  ///< Also set, perhaps rounded, for integers.
  bool is_real = false;
};

Element load_element(DType dtype, const std::byte* from);
/// Converts as a PyTorch cast does: integers wrap, reals round to nearest even or truncate.
void store_element(DType dtype, Element element, std::byte* to);
std::string store_elements(DType dtype, const std::vector<Element>& elements);
Element round_to(DType dtype, Element element);

/// The facts of `torch.finfo`.
struct FloatLimits {
  double largest;
  double smallest_normal;
  double epsilon;
};
FloatLimits float_limits(DType dtype);

}  // namespace pt2c
