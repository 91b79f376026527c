#include "ir/tensor.h"

#include <fmt/core.h>

#include <algorithm>

#include "ir/builder.h"

namespace pt2c {
namespace {

Builder& builder() { return Builder::current(); }

Tensor number_of(DType dtype, Element element, std::optional<Dim> size = {}) {
  return builder().literal({dtype, {}, true, size}, {element});
}

Tensor only(const Tensors& results) {
  require(!results.empty(), "it has no result");
  return results[0];
}

}  // namespace

Tensor::Tensor(Dim size) {
  const std::optional<int64_t> value = size.static_value();
  *this = value ? number_of(DType::Int64, Element::of_integer(*value), size)
                : builder().as_number(primitive("pt2c::size", {size}, {DType::Int64}), size);
}

Tensor Tensor::of_bool(bool value) {
  return number_of(DType::Bool, Element::of_integer(value ? 1 : 0));
}

Tensor Tensor::of_real(double value) { return number_of(DType::Float64, Element::of_real(value)); }

const Type& Tensor::type() const {
  require(static_cast<bool>(id_), "an operand is None");
  return builder().graph().type_of(id_);
}

Dim Tensor::size(int64_t axis) const {
  const auto index = static_cast<size_t>(wrap(axis));
  return shape().empty() ? Dim(1) : shape()[index];
}

int64_t Tensor::wrap(int64_t axis) const { return wrap_axis(axis, std::max<int64_t>(rank(), 1)); }

int64_t wrap_axis(int64_t axis, int64_t rank) {
  if (axis < -rank || axis >= rank) refuse(fmt::format("there is no axis {} among {}", axis, rank));
  return axis < 0 ? axis + rank : axis;
}

void refuse(std::string reason) { throw Refusal{std::move(reason)}; }

void require(bool condition, std::string_view reason) {
  if (!condition) refuse(std::string(reason));
}

int64_t fixed(Dim size, std::string_view what) {
  if (const std::optional<int64_t> value = size.static_value()) return *value;
  refuse(
      fmt::format("{} must be static, but is {}{}", what, to_string(size), where_symbols({size})));
}

Ints fixed(const Shape& sizes, std::string_view what) {
  Ints values;
  for (const Dim size : sizes) values.push_back(fixed(size, what));
  return values;
}

Tensors call_many(std::string_view op, Args args) {
  const Operator& callee = builder().context().operator_named(op);
  if (!callee.has_schema()) return builder().call(callee, std::move(args));
  const Match bound = match(callee.signature, args, {}, builder().graph());
  if (!bound) refuse(fmt::format("in {}, {}", op, bound.mismatches[0].reason));
  return builder().call(callee, bound.bound_arguments(callee.signature));
}

Tensor call(std::string_view op, Args args) { return only(call_many(op, std::move(args))); }

Tensors primitive_many(std::string_view op, Args args, Types results) {
  const Operator& callee = builder().context().operator_named(op);
  const std::vector<Parameter>& parameters = callee.signature.parameters;
  for (size_t i = args.size(); i < parameters.size(); ++i) {
    args.push_back(parameters[i].default_value.value_or(Arg()));
  }
  return builder().primitive(callee, std::move(args), std::move(results));
}

Tensor primitive(std::string_view op, Args args, Type result) {
  return only(primitive_many(op, std::move(args), {std::move(result)}));
}

const Args* made_by(std::string_view op, Tensor x) { return builder().made_by(op, x); }

Dim data_dependent_size(Dim at_most) {
  return builder().context().dims.fresh_symbol({0, at_most.range().max});
}

Tensor constant(const std::vector<double>& values, const Ints& sizes, DType dtype) {
  std::vector<Element> elements(values.size());
  std::transform(values.begin(), values.end(), elements.begin(), Element::of_real);
  return builder().literal({dtype, to_shape(sizes)}, elements);
}

Tensor constant(const Ints& values, const Ints& sizes, DType dtype) {
  std::vector<Element> elements(values.size());
  std::transform(values.begin(), values.end(), elements.begin(), Element::of_integer);
  return builder().literal({dtype, to_shape(sizes)}, elements);
}

Tensor constant(const Ints& values) {
  return constant(values, {static_cast<int64_t>(values.size())});
}

Scalar number(const Arg& literal) {
  switch (literal.kind()) {
    case Arg::Kind::Bool: return literal.boolean();
    case Arg::Kind::Int: return literal.dim();
    case Arg::Kind::Float: return literal.real();
    case Arg::Kind::Complex: {
      const std::vector<double> parts{literal.real(), literal.imaginary()};
      return builder().as_number(builder().as_complex(constant(parts, {2}, DType::Float64)));
    }
    default: refuse(to_string(literal) + " is not a number");
  }
}

Tensor tensor_of(const Arg& arg) { return arg.value() ? Tensor(arg.value()) : number(arg); }

bool is_constant(Tensor x) { return builder().graph().constant_of(x.id()) != nullptr; }

std::optional<std::vector<Element>> known_elements(Tensor x) {
  constexpr int64_t kMostElements = 1 << 16;
  const Constant* known = builder().graph().constant_of(x.id());
  if (known == nullptr || known->numel() > kMostElements) return std::nullopt;
  return known->elements();
}

std::optional<double> known_value(Tensor x) {
  const Constant* known = builder().graph().constant_of(x.id());
  if (known == nullptr || known->numel() != 1) return std::nullopt;
  return known->elements()[0].real;
}

bool is_exactly(Tensor x, double value) { return known_value(x) == value; }

double fixed_value(Scalar x, std::string_view what) {
  if (const std::optional<double> value = known_value(x)) return *value;
  if (const std::optional<Dim> size = x.type().size) return static_cast<double>(fixed(*size, what));
  refuse(fmt::format("{} must be a real constant", what));
}

}  // namespace pt2c
