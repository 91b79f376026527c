#include "devices/accelerators/table.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/embedded.h"
#include "base/text.h"
#include "lowering/dispatcher.h"

namespace pt2c::accelerators {
namespace {

std::string_view current_device() { return Dispatcher::current().target().device; }

/// Whether a device that may compute in float16 holds each integer of `x`, and any sum if it
/// `adds`.
bool fits_floats(Tensor x, bool adds) {
  const double exact = current_device().ends_with("micro") ? 0x1p24 : 0x1p11;
  const double terms = adds ? static_cast<double>(x.numel().range().max) : 1;
  return facts_of(x).largest_magnitude() * terms <= exact;
}

}  // namespace

DTypeSet dtypes_on(std::string_view device, std::string_view op) {
  static const auto kRows = [] {
    std::map<std::pair<std::string_view, std::string_view>, DTypeSet> rows;
    for (const std::string_view line : split(embedded_file("device_operators.txt"), '\n')) {
      const std::vector<std::string_view> words = split(line, ' ');
      if (words.size() != 3) continue;
      DTypeSet& dtypes = rows[{words[0], words[1]}];
      for (const std::string_view name : split(words[2], '|'))
        dtypes = dtypes | DTypeSet{dtype_named(name).value_or(DType::Float32)};
    }
    return rows;
  }();
  const auto found = kRows.find({device, op});
  return found != kRows.end() ? found->second : DTypeSet();
}

std::string missing_kernel(std::string_view device, std::string_view op, DType operand,
                           DType result) {
  const bool is_cast = is_one_of(op, "CAST Cast");
  const std::string row = is_cast && result != DType::Float32
                              ? fmt::format("{}>{}", op, to_string(result))
                              : std::string(op);
  const DTypeSet dtypes = dtypes_on(device, row);
  if (dtypes.contains(operand)) return "";
  if (is_cast)
    return fmt::format("it has no cast of {} to {}", to_string(operand), to_string(result));
  return dtypes == DTypeSet() ? fmt::format("it has no {}", op)
                              : fmt::format("its {} takes no {}", op, to_string(operand));
}

DType dtype_for_device(std::string_view op, const Tensors& operands) {
  const DType dtype = operands[0].dtype();
  if (current_device().empty() || is_one_of(op, "CAST Cast BITCAST EMBEDDING_LOOKUP")) return dtype;
  const DTypeSet taken = dtypes_on(current_device(), op);
  if (taken.contains(dtype)) return dtype;
  if (is_half(dtype) && taken.contains(DType::Float32)) return DType::Float32;
  if (!is_integer_or_bool(dtype)) return dtype;
  if (taken.contains(DType::Int32) && holds_every_value(DType::Int32, dtype)) return DType::Int32;
  const bool adds = is_one_of(op, "SUM CUMSUM");
  const bool is_exact =
      !is_one_of(op, "DIV Div REDUCE_PROD ReduceProd MatMul") &&
      std::ranges::all_of(operands, [&](Tensor x) { return fits_floats(x, adds); });
  return is_exact && taken.contains(DType::Float32) ? DType::Float32 : dtype;
}

bool device_has(std::string_view op, DType dtype) {
  return current_device().empty() || dtypes_on(current_device(), op).contains(dtype);
}

}  // namespace pt2c::accelerators
