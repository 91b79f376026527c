#include "formats/onnx/overload_builder.h"

#include <fmt/core.h>

#include "formats/onnx/opset.h"
#include "formats/onnx/user_node.h"
#include "ir/builder.h"
#include "ops/complex/pairs.h"
#include "ops/core/promotion.h"

namespace pt2c::onnx {
namespace {

using Kind = Parameter::Kind;

DType dtype_called(const std::string& name) {
  const MaybeDType dtype = dtype_named(name);
  if (!dtype || element_type(*dtype) == 0) refuse(fmt::format("ONNX has no dtype `{}`", name));
  return *dtype;
}

Arg argument_of(int64_t value) { return value; }
Arg argument_of(double value) { return value; }
Arg argument_of(const std::string& text) { return Builder::current().context().intern(text); }

template <typename T>
Arg argument_of(const std::vector<T>& values) {
  Args items;
  for (const T& value : values) items.push_back(argument_of(value));
  return items;
}

/// What `read` makes of the argument, or of each item if it is a list.
template <typename Read>
OnnxBuilder::Attribute attribute_of(const Arg& arg, Read read) {
  if (!arg.is(Arg::Kind::List)) return read(arg);
  std::vector<decltype(read(arg))> values;
  for (const Arg& item : arg.items()) values.push_back(read(item));
  return values;
}

class OverloadBuilder final : public OnnxBuilder {
 public:
  OverloadBuilder(const Signature& signature, const Match& fit, const Types& results)
      : signature_(signature),
        fit_(fit),
        args_(fit.bound_arguments(signature)),
        results_(stored_types(results)) {}

  Value input(const std::string& parameter) override {
    const size_t index = index_of(parameter);
    return operand(args_[index], index);
  }

  std::vector<Value> inputs(const std::string& parameter) override {
    const size_t index = index_of(parameter);
    std::vector<Value> values;
    if (args_[index].is_none()) return values;
    args_[index].for_each_leaf([&](const Arg& item) { values.push_back(operand(item, index)); });
    return values;
  }

  std::optional<Attribute> attribute(const std::string& parameter) override {
    const size_t index = index_of(parameter);
    const Arg& arg = args_[index];
    if (arg.is_none()) return std::nullopt;
    const std::string what = fmt::format("`{}`", parameter);
    const auto integer = [&](const Arg& item) -> int64_t {
      if (item.is(Arg::Kind::DType)) return element_type(dtype_called(to_string(item.dtype())));
      require(!item.value(), what + " must be a constant");
      return fixed(item.dim(), what);
    };
    const auto real = [&](const Arg& item) { return fixed_value(tensor_of(item), what); };
    switch (signature_.parameters[index].kind) {
      case Kind::Bool:
      case Kind::Int:
      case Kind::DType: return attribute_of(arg, integer);
      case Kind::Tensor:
      case Kind::Scalar:
      case Kind::Complex:
      case Kind::Float: return attribute_of(arg, real);
      default: return attribute_of(arg, [](const Arg& item) { return std::string(item.text()); });
    }
  }

  Type type_of(Value value) override {
    const Tensor x = tensor(value);
    Type type{to_string(x.dtype()), {}};
    for (const Dim size : x.shape()) type.sizes.push_back(size.static_value());
    return type;
  }

  Value constant(double value, const std::string& dtype) override {
    return handle(cast(value, dtype_called(dtype)));
  }

  std::vector<Value> emit(const std::string& op, const std::vector<Value>& inputs,
                          const std::map<std::string, Attribute>& attributes,
                          const std::vector<Type>& outputs) override {
    UserNode node{op};
    for (const Value input : inputs)
      node.inputs.push_back(input == Value::None ? Arg() : Arg(tensor(input)));
    for (const auto& [name, value] : attributes) {
      node.attributes.emplace_back(argument_of(name).text(),
                                   std::visit([](auto& each) { return argument_of(each); }, value));
    }
    std::vector<Value> values;
    for (const Tensor y : onnx::emit(node, outputs.empty() ? results_ : types_of(outputs)))
      values.push_back(handle(y));
    return values;
  }

  Tensor tensor(Value value) const {
    const auto index = static_cast<size_t>(value);
    require(index < tensors_.size(), "it uses a value that is None or not of this call");
    return tensors_[index];
  }

 private:
  static Types types_of(const std::vector<Type>& outputs) {
    Types types;
    for (const Type& output : outputs) {
      Shape& shape = types.emplace_back(pt2c::Type{dtype_called(output.dtype)}).shape;
      for (const std::optional<int64_t> size : output.sizes) {
        require(size.value_or(0) >= 0, "a size is negative");
        shape.push_back(size ? Dim(*size) : data_dependent_size());
      }
    }
    return types;
  }

  size_t index_of(const std::string& parameter) const {
    const std::optional<size_t> index = signature_.index_of(parameter);
    if (!index) refuse(fmt::format("its signature has no parameter `{}`", parameter));
    return *index;
  }

  Value operand(const Arg& arg, size_t index) {
    if (arg.is_none()) return Value::None;
    const Tensor x = tensor_of(arg);
    const std::optional<size_t> variable = signature_.parameters[index].variable;
    const MaybeDType bound = variable ? fit_.dtypes[*variable] : std::nullopt;
    return handle(to_pairs(cast(x, bound.value_or(result_type({x})))));
  }

  Value handle(Tensor x) {
    tensors_.push_back(x);
    return static_cast<Value>(tensors_.size() - 1);
  }

  const Signature& signature_;
  const Match& fit_;
  Args args_;
  Types results_;
  Tensors tensors_;
};

}  // namespace

Tensors run_overload(const Overload& overload, const Signature& signature, const Match& fit,
                     const Types& results) {
  OverloadBuilder builder(signature, fit, results);
  Tensors values;
  for (const OnnxBuilder::Value value : overload.lower(builder))
    values.push_back(builder.tensor(value));
  return from_stored(values, results);
}

}  // namespace pt2c::onnx
