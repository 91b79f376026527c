#pragma once

// What a rule is written with. Every rule file includes this, so it stays light.

#include <concepts>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/element.h"
#include "diag/codes.h"
#include "ir/type.h"
#include "schema/arg.h"

namespace pt2c {

/// A value of the graph that this thread is building. C++ numbers and Dims convert to it as Python
/// scalars, which take the dtype of the tensors that they meet.
class Tensor {
 public:
  /// Stands for a result that is None.
  Tensor() = default;
  explicit Tensor(ValueId id) : id_(id) {}
  Tensor(Dim size);
  template <std::integral T>
  Tensor(T value) : Tensor(std::same_as<T, bool> ? of_bool(value != 0) : Tensor(Dim(value))) {}
  template <std::floating_point T>
  Tensor(T value) : Tensor(of_real(static_cast<double>(value))) {}

  ValueId id() const { return id_; }
  operator Arg() const { return id_; }
  /// Whether the two are the same value of the graph.
  bool is(Tensor other) const { return id_ == other.id_; }

  const Type& type() const;
  DType dtype() const { return type().dtype; }
  const Shape& shape() const { return type().shape; }
  int64_t rank() const { return static_cast<int64_t>(shape().size()); }
  /// `axis` may count from the end. A zero-rank tensor has one axis of size 1, as in PyTorch.
  Dim size(int64_t axis) const;
  Dim numel() const { return product(shape()); }
  bool is_number() const { return type().is_number; }
  /// `axis` counted from the start. Refuses if there is no such axis.
  int64_t wrap(int64_t axis) const;

 private:
  static Tensor of_bool(bool value);
  static Tensor of_real(double value);

  ValueId id_;
};

/// A Python scalar, which may be known only at run time.
using Scalar = Tensor;
using Tensors = std::vector<Tensor>;
using MaybeTensor = std::optional<Tensor>;
using MaybeDType = std::optional<DType>;

/// Thrown by a rule that would not be right for its arguments.
struct Refusal {
  std::string reason;
  Code code = kNoRuleFits;
  /// Why each rule that was tried before gave up.
  std::vector<std::string> earlier = {};
};

/// `reason` continues "cannot be lowered: ", so it starts in lower case and has no full stop.
[[noreturn]] void refuse(std::string reason);
void require(bool condition, std::string_view reason);
/// The value of a static size. Refuses a dynamic one, naming `what` and the dimension.
int64_t fixed(Dim size, std::string_view what);
Ints fixed(const Shape& sizes, std::string_view what);
/// `axis` counted from the start, among `rank` axes.
int64_t wrap_axis(int64_t axis, int64_t rank);

/// Lowers an operator by name. `args` follow its schema, and may stop where defaults begin.
Tensor call(std::string_view op, Args args);
Tensors call_many(std::string_view op, Args args);

/// Ends the definition of a primitive: hands its canonical `args` and its result type to the
/// constant folder and the target.
Tensor primitive(std::string_view op, Args args, Type result);
Tensors primitive_many(std::string_view op, Args args, Types results);

/// The canonical arguments of the primitive `op`, if `x` is its result; else null.
const Args* made_by(std::string_view op, Tensor x);

/// A size that only running the model tells. It is bound to the first result that has it.
Dim data_dependent_size(Dim at_most = Interval::kUnbounded);

/// Values in row-major order, rounded to `dtype`.
Tensor constant(const std::vector<double>& values, const Ints& sizes, DType dtype);
Tensor constant(const Ints& values, const Ints& sizes, DType dtype = DType::Int64);
/// An int64 vector.
Tensor constant(const Ints& values);
/// The Python scalar that a Bool, Int, Float or Complex argument holds.
Scalar number(const Arg& literal);
/// The value that `arg` refers to, or else its `number`.
Tensor tensor_of(const Arg& arg);

bool is_constant(Tensor x);
/// The elements of a small, real constant; else nothing.
std::optional<std::vector<Element>> known_elements(Tensor x);
/// The value of a real constant with one element; else nothing.
std::optional<double> known_value(Tensor x);
bool is_exactly(Tensor x, double value);
/// The value of a scalar that must be known now. Refuses otherwise, naming `what`.
double fixed_value(Scalar x, std::string_view what);

}  // namespace pt2c
