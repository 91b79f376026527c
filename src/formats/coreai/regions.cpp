#include "formats/coreai/regions.h"

#include <cmath>
#include <map>

#include "base/text.h"

namespace pt2c::coreai {
namespace {

/// The region of one operation, whose arguments are `in`.
struct Definition : Writer {
  Operand number(double value) { return filled({result.dtype}, Element::of_real(value)); }

  /// With the type of the result.
  Operand unary(std::string_view op, const Operand& x) { return add(op, {x}, result); }
  Operand binary(std::string_view op, const Operand& a, const Operand& b) {
    return add(std::string(kBroadcasting).append(op), {a, b}, result);
  }

  Operand cast(const Operand& x, DType dtype) { return add("cast", {x}, {dtype, x.type.sizes}); }

  Operand shape_of(const Operand& x) {
    return x.type.is_static() ? vector(x.type.sizes, DType::UInt32)
                              : add("get_shape", {x}, {DType::UInt32, {x.type.rank()}});
  }

  Operand part_of(const Operand& sizes, int64_t first, int64_t last) {
    return add("slice", {sizes, vector({first}), vector({last}), vector({1})},
               {DType::UInt32, {last - first}});
  }

  Operand common_shape(const Operand& a, const Operand& b) {
    const TensorType type{DType::UInt32, std::max(a.type.sizes, b.type.sizes)};
    return {append("primitive.broadcast_shapes_v1", {a, b}, {dialect().tensor(type)}).results[0],
            type};
  }

  /// The primitive reduction `spelling`, whose own region combines two elements by `step`.
  Operand fold(std::string_view spelling, Operands operands, std::string_view step) {
    const TensorType element{in[0].type.dtype};
    mlir::Operation& op = append(spelling, operands, {dialect().tensor(result)});
    Writer combiner(dialect(), op.regions.emplace_back());
    const Operand so_far = combiner.argument(element);
    const Operand next = combiner.argument(element);
    combiner.append(kYield, {step == "greater" ? combiner.add(step, {next, so_far}, {DType::Bool})
                                               : combiner.add(step, {so_far, next}, element)});
    return {op.results[0], result};
  }

  Operand reduce(const Operand& start, std::string_view step) {
    return fold("primitive.reduce_v1", {in[0], in[1], start}, step);
  }

  Operand extreme(DType dtype, bool is_highest) {
    return filled({dtype},
                  is_floating(dtype)
                      ? Element::of_real(is_highest ? INFINITY : -INFINITY)
                      : Element::of_integer(is_highest ? integer_max(dtype) : integer_min(dtype)));
  }

  Operands in;
  TensorType result;
};

Operand broadcast_first(Definition& f, std::string_view primitive) {
  Operand shape;
  if (f.result.is_static()) {
    shape = f.vector(f.result.sizes, DType::UInt32);
  } else {
    shape = f.shape_of(f.in[0]);
    for (const Operand& x : std::span(f.in).subspan(1))
      shape = f.common_shape(shape, f.shape_of(x));
  }
  Operands operands;
  for (const Operand& x : f.in)
    operands.push_back(f.add("broadcast_to", {x, shape}, {x.type.dtype, f.result.sizes}));
  return f.add(primitive, operands, f.result);
}

Operand broadcast_product(Definition& f) {
  const Operands shapes{f.shape_of(f.in[0]), f.shape_of(f.in[1])};
  const Operand left = f.part_of(shapes[0], 0, f.in[0].type.rank() - 2);
  const Operand batch = f.common_shape(left, f.part_of(shapes[1], 0, f.in[1].type.rank() - 2));
  Operands factors;
  for (const size_t i : {0, 1}) {
    const TensorType& given = f.in[i].type;
    TensorType type = f.result;
    std::copy(given.sizes.end() - 2, given.sizes.end(), type.sizes.end() - 2);
    const Operand shape = f.add("concat",
                                {f.filled({DType::Int32}, Element::of_integer(0)), batch,
                                 f.part_of(shapes[i], given.rank() - 2, given.rank())},
                                {DType::UInt32, {type.rank()}});
    factors.push_back(f.add("broadcast_to", {f.in[i], shape}, type));
  }
  return f.add("batch_matmul", factors, f.result);
}

Operand mean(Definition& f) {
  const Ints& count = f.in[1].type.sizes;
  const Operand axes =
      f.add("reshape", {f.in[1], f.vector({count[0], 1})}, {DType::Int32, {count[0], 1}});
  const Operand sizes = f.add("gather_nd", {f.shape_of(f.in[0]), axes}, {DType::UInt32, count});
  const Operand terms = f.add("reduce_product", {sizes, f.vector({0})}, {DType::UInt32, {1}});
  const Operand sum = f.add("reduce_sum", f.in, f.result);
  return f.binary("divide", sum, f.cast(terms, f.result.dtype));
}

Operand softmax(Definition& f) {
  const Operand axes = f.add("reshape", {f.in[1], f.vector({1})}, {DType::Int32, {1}});
  const TensorType reduced{f.result.dtype, Ints(f.result.sizes.size(), kDynamic)};
  const Operand powers =
      f.unary("exp", f.binary("sub", f.in[0], f.add("reduce_max", {f.in[0], axes}, reduced)));
  return f.binary("divide", powers, f.add("reduce_sum", {powers, axes}, reduced));
}

Operand sigmoid(Definition& f) {
  const Operand one = f.number(1);
  const Operand power = f.unary("exp", f.binary("sub", f.number(0), f.in[0]));
  return f.binary("divide", one, f.binary("add", one, power));
}

/// These two take `(x, scale, zero point, offset, axis)`, for a whole tensor.
Operand quantize(Definition& f) {
  const DType dtype = std::exchange(f.result.dtype, f.in[0].type.dtype);
  Operand y = f.unary("round", f.binary("divide", f.binary("sub", f.in[0], f.in[3]), f.in[1]));
  y = f.binary("add", y, f.cast(f.in[2], f.result.dtype));
  y = f.binary("maximum", y, f.number(static_cast<double>(integer_min(dtype))));
  return f.cast(f.binary("minimum", y, f.number(static_cast<double>(integer_max(dtype)))), dtype);
}

Operand dequantize(Definition& f) {
  const Operand codes = f.cast(f.in[0], f.result.dtype);
  const Operand steps = f.binary("sub", codes, f.cast(f.in[2], f.result.dtype));
  return f.binary("add", f.binary("mul", steps, f.in[1]), f.in[3]);
}

Operand argmax(Definition& f) {
  const Operand start = f.extreme(f.in[0].type.dtype, false);
  return f.fold("primitive.reduce_index_v1", {f.in[0], f.in[1], start, f.number(0)}, "greater");
}

const std::map<std::string_view, Operand (*)(Definition&)>& formulas() {
  static const std::map<std::string_view, Operand (*)(Definition&)> kFormulas = {
      {"any", [](Definition& f) { return f.reduce(f.number(0), "or"); }},
      {"argmax", argmax},
      {"broadcasting_batch_matmul", broadcast_product},
      {"dequantize", dequantize},
      {"quantize", quantize},
      {"reduce_max",
       [](Definition& f) { return f.reduce(f.extreme(f.result.dtype, false), "maximum"); }},
      {"reduce_mean", mean},
      {"reduce_min",
       [](Definition& f) { return f.reduce(f.extreme(f.result.dtype, true), "minimum"); }},
      {"reduce_product", [](Definition& f) { return f.reduce(f.number(1), "mul"); }},
      {"reduce_sum", [](Definition& f) { return f.reduce(f.number(0), "add"); }},
      {"relu", [](Definition& f) { return f.binary("maximum", f.in[0], f.number(0)); }},
      {"sigmoid", sigmoid},
      {"silu", [](Definition& f) { return f.binary("mul", f.in[0], sigmoid(f)); }},
      {"softmax", softmax},
  };
  return kFormulas;
}

}  // namespace

void add_region(Dialect& dialect, mlir::Operation& op, std::string_view name,
                const Operands& operands, const TensorType& result) {
  if (name == "scatter_nd") {
    // Its region says which of the old and the new element stays.
    Writer choice(dialect, op.regions.emplace_back());
    choice.argument({result.dtype});
    choice.append(kYield, {choice.argument({result.dtype})});
    return;
  }
  const auto formula = formulas().find(name);
  if (formula == formulas().end() && !name.starts_with(kBroadcasting)) return;
  op.is_isolated = true;
  Definition f{{dialect, op.regions.emplace_back()}, {}, result};
  for (const Operand& operand : operands) f.in.push_back(f.argument(operand.type));
  f.append(kYield, {formula != formulas().end() ? formula->second(f)
                                                : broadcast_first(f, after(name, kBroadcasting))});
}

}  // namespace pt2c::coreai
