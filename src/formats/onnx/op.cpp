#include "formats/onnx/op.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "devices/accelerators/table.h"
#include "formats/onnx/opset.h"
#include "ir/builder.h"
#include "lowering/narrowing.h"

namespace pt2c::onnx {
namespace {

/// Operators that only pick or compare elements, and so lose nothing on integers held as floats.
constexpr std::string_view kSelecting =
    "ArgMax ArgMin Clip Col2Im DepthToSpace Equal Greater GreaterOrEqual Less LessOrEqual Max "
    "MaxPool Min NonZero Pad ReduceMax ReduceMin Relu SpaceToDepth TopK Trilu Unique Where";

/// Operators whose result jumps, so that it shows whether an operand was rounded.
constexpr std::string_view kJumping =
    "ArgMax ArgMin Ceil Equal Floor Greater GreaterOrEqual IsInf Less LessOrEqual Mod Round Sign "
    "TopK";

/// The narrowest of `supported` that `type` can compute in without changing a result.
MaybeDType exact_widening(std::string_view type, DType dtype, DTypeSet supported) {
  // To choose between two elements is the same whether or not they have a sign.
  if (dtype == DType::UInt64 && is_one_of(type, "Trilu Where")) return DType::Int64;
  if (is_integer_or_bool(dtype) && !is_one_of(type, kSelecting)) supported = supported & kIntegers;
  for (const DType wider : supported.members()) {
    if (!is_half(wider) && holds_every_value(wider, dtype)) return wider;
  }
  return std::nullopt;
}

/// Emits one node, with whatever casts make its dtypes fit.
class Emission {
 public:
  Emission(std::string_view type, Args& args, const std::vector<std::string_view>& names)
      : type_(type),
        op_(operator_for(type)),
        args_(args),
        names_(names),
        original_(op_.signature.variables.size()) {}

  Tensors run(Types types, MaybeDType output_dtype) {
    // ONNX Runtime widens float16 itself, and then drops a cast to float16 that came before.
    // It rounds a result only where it is told to.
    const bool shows_rounding =
        is_one_of(type_, kJumping) || (current_demand().reaches_jump && type_ != "Cast");
    if (shows_rounding && !args_.empty() && args_[0].value() &&
        Tensor(args_[0].value()).dtype() == DType::Float16 && type_ != "Shape")
      cast_inputs(0, DType::Float16, DType::Float32);
    if (is_for_device()) fit_device();
    const Match fit = fit_dtypes();
    Types wanted = types;
    for (size_t i = 0; i < types.size(); ++i) {
      const size_t variable = result_variable(i);
      const DTypeSet allowed = op_.signature.variables[variable].dtypes;
      const bool is_free = !fit.dtypes[variable] || is_one_of(type_, "If Loop");
      types[i].dtype = is_free ? output_dtype.value_or(wanted[i].dtype)
                               : fit.dtypes[variable].value_or(DType::Bool);
      if (allowed.members().size() == 1) types[i].dtype = allowed.members()[0];
      if (!allowed.contains(types[i].dtype))
        unsupported(fmt::format("it cannot give {}", to_string(types[i].dtype)));
      wanted[i].dtype = original_[variable].value_or(types[i].dtype);
    }
    Node node{&op_, args_, names_};
    Builder& builder = Builder::current();
    const bool is_random =
        type_.starts_with("Random") || is_one_of(type_, "Bernoulli Multinomial Dropout");
    Tensors outputs = is_random ? builder.emit_unshared(std::move(node), types)
                                : builder.emit(std::move(node), types);
    for (size_t i = 0; i < outputs.size(); ++i) {
      if (narrows_float64_) warn_of_narrowing(outputs[i], lack_of_float64());
      outputs[i] = cast(outputs[i], wanted[i].dtype);
    }
    return outputs;
  }

 private:
  static const Operator& operator_for(std::string_view type) {
    const Operator* found = find_operator(type, target_opset());
    if (found == nullptr)
      throw Refusal{fmt::format("ONNX Runtime has no {} at opset {}", type, target_opset()),
                    kOpsetTooLow};
    return *found;
  }

  [[noreturn]] void unsupported(std::string_view why) const {
    const bool may_change = find_operator(type_, kLastOpset) != &op_;
    throw Refusal{fmt::format("in ONNX Runtime's {} at opset {}, {}", type_, target_opset(), why),
                  may_change ? kOpsetTooLow : kNoRuleFits};
  }

  size_t result_variable(size_t index) const {
    const std::vector<Parameter>& results = op_.signature.results;
    return results[std::min(index, results.size() - 1)].variable.value_or(0);
  }

  void fit_device() {
    const size_t data = type_ == "Where" ? 1 : 0;
    if (args_.size() <= data || !names_[data].empty()) return;
    const std::vector<Parameter>& parameters = op_.signature.parameters;
    Tensors operands;
    for (size_t i = data; i < args_.size() && names_[i].empty(); ++i) {
      if (parameters[i].variable == parameters[data].variable)
        for_each_value({args_[i]}, [&](ValueId id) { operands.emplace_back(id); });
    }
    if (operands.empty() || is_half(operands[0].dtype())) return;
    const DType taken = accelerators::dtype_for_device(type_, operands);
    if (taken != operands[0].dtype()) cast_inputs(data, operands[0].dtype(), taken);
  }

  Match fit_dtypes() {
    // A loop carries values of any dtypes, although its signature names one variable.
    const size_t checked = type_ == "Loop" ? 2 : args_.size();
    while (true) {
      Args args = args_;
      if (checked < args.size()) args[checked] = Args{};
      Match fit = match(op_.signature, args, names_, Builder::current().graph());
      if (fit) return fit;
      const Mismatch& mismatch = fit.mismatches[0];
      if (!mismatch.parameter || !mismatch.dtype || !recast(*mismatch.parameter, *mismatch.dtype))
        unsupported(mismatch.reason);
    }
  }

  /// Whether another dtype could stand in for the `dtype` that `parameter` does not take.
  bool recast(size_t parameter, DType dtype) {
    const size_t variable = op_.signature.parameters[parameter].variable.value_or(0);
    const DTypeSet supported = op_.signature.variables[variable].dtypes;
    if (supported.contains(dtype) || type_ == "Cast") return false;
    MaybeDType substitute = exact_widening(type_, dtype, supported);
    if (!substitute && dtype == DType::Float64 && supported.contains(DType::Float32)) {
      require_narrowing(lack_of_float64());
      substitute = DType::Float32;
      narrows_float64_ = true;
    }
    if (substitute) cast_inputs(parameter, dtype, *substitute);
    return substitute.has_value();
  }

  /// Casts every input that shares a type variable with `parameter`.
  void cast_inputs(size_t parameter, DType dtype, DType substitute) {
    const std::vector<Parameter>& parameters = op_.signature.parameters;
    const size_t variable = parameters[parameter].variable.value_or(0);
    original_[variable] = dtype;
    for (size_t i = 0; i < args_.size() && names_[i].empty(); ++i) {
      if (parameters[i].variable != variable) continue;
      args_[i].replace_leaves([&](Arg& leaf) {
        if (leaf.value() && Tensor(leaf.value()).dtype() == dtype)
          leaf = cast(Tensor(leaf.value()), substitute);
      });
    }
  }

  std::string lack_of_float64() const {
    return fmt::format("ONNX Runtime has no float64 {}", type_);
  }

  std::string_view type_;
  const Operator& op_;
  Args& args_;
  const std::vector<std::string_view>& names_;
  std::vector<MaybeDType> original_;
  bool narrows_float64_ = false;
};

}  // namespace

Op::Op(std::string_view type, Args inputs) : type_(type), args_(std::move(inputs)) {
  while (!args_.empty() && args_.back().is_none()) args_.pop_back();
  for (Arg& arg : args_) {
    arg.replace_leaves([](Arg& leaf) {
      if (leaf.value()) leaf = Builder::current().as_tensor(Tensor(leaf.value()));
    });
  }
  names_.resize(args_.size());
}

Op& Op::with(std::string_view attribute, Arg value) {
  if (value.is_none()) return *this;
  value.for_each_leaf([&](const Arg& leaf) { fixed(leaf.dim(), attribute); });
  args_.push_back(std::move(value));
  names_.push_back(attribute);
  return *this;
}

Op& Op::yielding(DType dtype) {
  output_dtype_ = dtype;
  return *this;
}

Tensors Op::emit(Types types) {
  return Emission(type_, args_, names_).run(std::move(types), output_dtype_);
}

Tensor Op::result() { return emit({result_types().at(0)})[0]; }

Tensors Op::results() { return emit(result_types()); }

Tensor Op::shaped(Shape shape) { return outputs({std::move(shape)})[0]; }

Tensors Op::outputs(const std::vector<Shape>& shapes) {
  Types types;
  for (const Shape& shape : shapes) types.push_back({DType::Float32, shape});
  return emit(std::move(types));
}

bool has_operator(std::string_view type) { return find_operator(type, target_opset()) != nullptr; }

Tensor vector_of(const Shape& sizes) {
  Tensors parts;
  Ints known;
  for (const Dim size : sizes) {
    if (size.is_static()) {
      known.push_back(size.constant_term());
      continue;
    }
    if (!known.empty()) parts.push_back(constant(std::exchange(known, {})));
    parts.push_back(reshape(size, {1}));
  }
  parts.push_back(constant(known));
  return cat(parts, 0);
}

}  // namespace pt2c::onnx
