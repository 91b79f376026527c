#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace pt2c {

/// What an Overload reads its arguments from and emits ONNX nodes with. A request that cannot be
/// met throws, which refuses the call with a reason: let such exceptions pass.
class OnnxBuilder {
 public:
  /// A tensor, valid during one callback. A complex one is real with a last axis of 2.
  enum class Value : uint32_t { None = UINT32_MAX };

  struct Type {
    /// As in `torch.float32`.
    std::string dtype;
    /// Empty for a size that is known only at run time.
    std::vector<std::optional<int64_t>> sizes;
  };

  using Attribute = std::variant<int64_t, double, std::string, std::vector<int64_t>,
                                 std::vector<double>, std::vector<std::string>>;

  /// The argument for a parameter of the signature, or None if it is absent. A Python scalar has
  /// the dtype that its type variable is bound to, if it has one.
  virtual Value input(const std::string& parameter) = 0;
  virtual std::vector<Value> inputs(const std::string& parameter) = 0;
  /// Empty if the argument is absent. A bool is an int, and so is a dtype, in ONNX's numbering.
  virtual std::optional<Attribute> attribute(const std::string& parameter) = 0;

  virtual Type type_of(Value value) = 0;
  /// A zero-rank tensor.
  virtual Value constant(double value, const std::string& dtype) = 0;
  /// Appends a node. `op` is a standard operator, such as `Relu`, or else `domain::Op`. Its outputs
  /// have the types of the call's results, unless `outputs` gives others.
  virtual std::vector<Value> emit(const std::string& op, const std::vector<Value>& inputs,
                                  const std::map<std::string, Attribute>& attributes = {},
                                  const std::vector<Type>& outputs = {}) = 0;

 protected:
  ~OnnxBuilder() = default;
};

/// A caller's own way to lower the archive's calls of one operator to ONNX. It wins over pt2c's
/// rules, which still serve the calls that it does not fit. The operator must not write to its
/// arguments: an archive does not always tell.
struct Overload {
  /// Such as `aten::add.Tensor`; or `aten::add` for each of its overloads.
  std::string op;
  /// A PyTorch schema's parameters, with type variables:
  ///
  ///     ($T self, $T[] others, *, float alpha=1.) $T=float32|float64
  ///
  /// Arguments bind by name. Only those that have their schema's default may lack a parameter.
  std::string signature;
  /// Gives one value for each of the call's results.
  std::function<std::vector<OnnxBuilder::Value>(OnnxBuilder&)> lower;
  int first_opset = 0;
  int last_opset = INT32_MAX;
  /// Whether it serves the calls that have a complex tensor, instead of those that have none.
  bool is_complex = false;
};

}  // namespace pt2c
