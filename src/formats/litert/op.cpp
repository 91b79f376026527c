#include "formats/litert/op.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "devices/accelerators/table.h"
#include "formats/int32_sizes.h"
#include "formats/litert/builtins.h"
#include "ir/builder.h"
#include "lowering/narrowing.h"
#include "ops/quantized/grouped.h"

namespace pt2c::litert {
namespace {

const Graph& graph() { return Builder::current().graph(); }

/// Such a constant tells of a formula that leans on more than the digits of float64.
bool needs_range_of_float64(Tensor x) {
  const auto is_lost = [](Element each) {
    return std::isnormal(each.real) && !std::isnormal(static_cast<float>(each.real));
  };
  return std::ranges::any_of(known_elements(x).value_or(std::vector<Element>()), is_lost);
}

}  // namespace

Op::Op(std::string_view name, const Tensors& operands, Args parameters)
    : name_(name), parameters_(std::move(parameters)) {
  for (const Tensor x : operands) operands_.push_back(Builder::current().as_tensor(x));
}

Op& Op::with(std::string_view option, Arg value) {
  fixed(value.dim(), "an option");
  const size_t index = builtin_named(name_).options.index_of(option);
  options_.resize(std::max(options_.size(), index + 1));
  options_[index] = std::move(value);
  return *this;
}

Op& Op::since(int version) {
  version_ = std::max(version_, version);
  return *this;
}

Op& Op::quantized(const Quantization& quantization, DType dtype) {
  quantization_ = quantization;
  takes_codes_ = true;
  return yielding(dtype);
}

Op& Op::moving() {
  quantization_ = quantization_of(operands_[0]);
  takes_codes_ = static_cast<bool>(quantization_);
  return *this;
}

Op& Op::yielding(DType dtype) {
  result_dtype_ = dtype;
  return *this;
}

void Op::fit_operands() {
  const DType dtype = operands_[0].dtype();
  const DTypeSet supported = builtin_named(name_).dtypes;
  if (takes_codes_) return;
  if (const DType taken = accelerators::dtype_for_device(name_, operands_); taken != dtype) {
    for (Tensor& x : operands_) x = cast(x, taken);
    return;
  }
  if (supported.contains(dtype)) return;
  MaybeDType substitute;
  for (const DType wider : {DType::Int32, DType::Int64, DType::Float32}) {
    const bool is_alike = is_floating(wider) == is_floating(dtype);
    if (!substitute && is_alike && supported.contains(wider) && holds_every_value(wider, dtype))
      substitute = wider;
  }
  if (dtype == DType::Float64 && supported.contains(DType::Float32)) {
    if (!narrows_inner_float64() || std::ranges::any_of(operands_, needs_range_of_float64))
      require_narrowing(fmt::format("LiteRT has no float64 {}", name_));
    substitute = DType::Float32;
  }
  if (!substitute) refuse(fmt::format("LiteRT's {} does not take {}", name_, to_string(dtype)));
  for (Tensor& x : operands_) x = cast(x, substitute);
}

Tensor Op::shaped(const Shape& shape) {
  const DType given = operands_[0].dtype();
  fit_operands();
  since(builtin_named(name_).version_for(operands_[0].dtype()));
  const Tensor y = outputs({{result_dtype_.value_or(operands_[0].dtype()), shape}})[0];
  if (given == DType::Float64 && operands_[0].dtype() != given && !narrows_inner_float64())
    warn_of_narrowing(y, fmt::format("LiteRT has no float64 {}", name_));
  return result_dtype_ ? y : cast(y, given);
}

Tensors Op::outputs(const Types& types) const {
  Args inputs(operands_.begin(), operands_.end());
  inputs.insert(inputs.end(), parameters_.begin(), parameters_.end());
  // XNNPACK's delegate crashes at an operator that reads one variable twice.
  for (auto input = inputs.begin(); input != inputs.end(); ++input) {
    if (!input->value() || !is_state(Tensor(input->value()))) continue;
    const Tensor x(input->value());
    if (std::find(inputs.begin(), input, *input) != input)
      *input = reshaping(x, x.shape()).moving().like(x);
  }
  for (const Type& type : types) {
    if (!tensor_type(type.dtype)) refuse("LiteRT has no dtype " + to_string(type.dtype));
  }
  Builder& builder = Builder::current();
  const Operator& op = builder.context().operator_named(fmt::format("{}{}", kPrefix, name_));
  Node node{&op, {std::move(inputs), options_, version_, quantization_}};
  return name_.starts_with("RANDOM") ? builder.emit_unshared(std::move(node), types)
                                     : builder.emit(std::move(node), types);
}

Tensor vector_of(const Shape& sizes) {
  return int32_sizes(sizes, [](Tensor x) { return sizes_of(x, DType::Int32); });
}

Tensor sizes_of(Tensor x, DType dtype) {
  // So that a transpose which has been cancelled is not needed for its sizes.
  if (const auto node = producer_of(graph(), x.id()); node && node->name() == "TRANSPOSE") {
    const Tensor sizes = sizes_of(tensor_of(node->inputs()[0]), dtype);
    return index_select(sizes, 0, tensor_of(node->inputs()[1]));
  }
  return Op("SHAPE", {x}).with("out_type", tensor_type(dtype)).yielding(dtype).shaped({x.rank()});
}

Op reshaping(Tensor x, Shape shape) {
  // The runtime takes no empty vector for a constant.
  if (shape.empty()) return {"RESHAPE", {x}};
  const auto is_dynamic = [](Dim size) { return !size.is_static(); };
  if (std::ranges::count_if(shape, is_dynamic) == 1 && !product(shape).is(0))
    std::ranges::replace_if(shape, is_dynamic, -1);
  return {"RESHAPE", {x}, {vector_of(shape)}};
}

Quantization quantization_of(Tensor x) { return quantization_of(graph(), x.id()); }

Tensor as_quantized(Tensor codes, const Quantization& quantization) {
  if (quantization_of(codes) == quantization) return codes;
  Op copy = is_constant(codes) ? Op(kDeclaration, {codes}) : reshaping(codes, codes.shape());
  return copy.quantized(quantization, codes.dtype()).outputs({codes.type()})[0];
}

Tensor nan_of(Tensor x, double zero) { return Op("RELU6", {x}).like(x) * zero; }

Tensor on_own_kernel(std::string_view builtin, Tensor x) {
  if (is_for_device()) return Op(builtin, {x}).like(x);
  const Shape beyond_xnnpack{1, 1, 1, 1, 1, 1, x.numel()};
  const Tensor rows = reshaping(x, beyond_xnnpack).shaped(beyond_xnnpack);
  return reshaping(Op(builtin, {rows}).like(rows), x.shape()).like(x);
}

Tensor kept_narrow(Tensor x) {
  const std::optional<Constant> narrow =
      is_constant(x) ? constant_of(x).narrow_form() : std::nullopt;
  if (!narrow || narrow->dtype != DType::Float16) return x;
  return Op("DEQUANTIZE", {constant_like(x, narrow)}).since(3).yielding(x.dtype()).like(x);
}

// Each family's file defines one of these functions.
#define PT2C_FAMILY(name) void add_##name##_rules(RuleSet& rules);
#include "formats/litert/families.inc"
#undef PT2C_FAMILY

const RuleSet& builtin_rules() {
#define PT2C_FAMILY(name) add_##name##_rules,
  static const RuleSet kRules({
#include "formats/litert/families.inc"
  });
  return kRules;
}

}  // namespace pt2c::litert
