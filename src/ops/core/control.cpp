#include "ops/core/control.h"

#include "ir/builder.h"
#include "ops/complex/pairs.h"
#include "ops/ops.h"

namespace pt2c {
namespace {

using Body = std::function<Tensors(const Tensors&)>;

Tensor as_condition(Tensor x) { return cast(reshape(x, {}), DType::Bool); }

Tensors as_tensors(Tensors values) {
  for (Tensor& value : values) value = cast(value, value.dtype());
  return values;
}

/// Complex values cross control flow as pairs.
Tensors control_primitive(std::string_view op, Args args, const Types& results) {
  return from_stored(primitive_many(op, std::move(args), stored_types(results)), results);
}

/// A size that may differ between runs of a block has no name outside it.
Dim seen_from_outside(Dim size) {
  return Builder::current().is_computable(size) ? size : data_dependent_size(size);
}

Type either(const Type& a, const Type& b) {
  require(a.dtype == b.dtype && a.shape.size() == b.shape.size(), "the branches differ in type");
  Type type = a;
  for (size_t i = 0; i < a.shape.size(); ++i) {
    const bool agree = a.shape[i].is(b.shape[i]);
    type.shape[i] =
        agree ? seen_from_outside(a.shape[i]) : data_dependent_size(max(a.shape[i], b.shape[i]));
  }
  return type;
}

/// Builds a block, and tells the types of its outputs.
BlockId block_of(const Types& inputs, const Body& body, Types& outputs) {
  return Builder::current().block(inputs, [&](const Tensors& arguments) {
    const Tensors results = as_tensors(body(arguments));
    for (const Tensor result : results) outputs.push_back(result.type());
    return results;
  });
}

Tensors loop(std::optional<Dim> count, Tensor condition, Tensors carried, const Body& body) {
  carried = as_tensors(std::move(carried));
  Types inputs{{DType::Int64}, {DType::Bool}};
  for (const Tensor value : carried) inputs.push_back(value.type());
  Types results;
  const BlockId block = block_of(inputs, body, results);
  require(results.size() > carried.size(), "the loop's body drops a carried value");
  results.erase(results.begin());
  for (size_t i = 0; i < results.size(); ++i) {
    Shape& shape = results[i].shape;
    if (i >= carried.size()) {
      for (Dim& size : shape) size = seen_from_outside(size);
      shape.insert(shape.begin(), count.value_or(0));
      continue;
    }
    const Type& before = carried[i].type();
    bool unchanged = results[i].dtype == before.dtype && shape.size() == before.shape.size();
    for (size_t k = 0; unchanged && k < shape.size(); ++k)
      unchanged = possibly(shape[k] == before.shape[k]);
    require(unchanged, "a carried value changes its type in the loop");
    results[i] = before;
  }
  for (Tensor& value : carried) value = to_pairs(value);
  const Args args{count, as_condition(condition), carried, block};
  if (surely(count.value_or(1) > 0)) return control_primitive(kLoop, args, results);

  // A loop that takes no step cannot know the dynamic sizes of its rows, so they are restored.
  Types found = results;
  for (size_t i = carried.size(); i < found.size(); ++i) {
    for (size_t axis = 1; axis < found[i].shape.size(); ++axis) {
      Dim& size = found[i].shape[axis];
      if (!size.is_static() && Builder::current().is_computable(size))
        size = data_dependent_size(size);
    }
  }
  Tensors values = control_primitive(kLoop, args, found);
  for (size_t i = 0; i < values.size(); ++i) values[i] = reshape(values[i], results[i].shape);
  return values;
}

}  // namespace

Tensors branch(Tensor condition, const std::function<Tensors()>& then,
               const std::function<Tensors()>& otherwise) {
  if (const std::optional<double> known = known_value(condition))
    return *known != 0 ? then() : otherwise();
  Types results;
  Types other_results;
  const BlockId first = block_of(
      {}, [&](const Tensors&) { return then(); }, results);
  const BlockId second = block_of(
      {}, [&](const Tensors&) { return otherwise(); }, other_results);
  require(results.size() == other_results.size(), "the branches differ in their number of results");
  for (size_t i = 0; i < results.size(); ++i) results[i] = either(results[i], other_results[i]);
  return control_primitive(kIf, {as_condition(condition), first, second}, results);
}

Tensors loop_while(const Tensors& carried, const std::function<Tensor(const Tensors&)>& condition,
                   const std::function<Tensors(const Tensors&)>& body) {
  return loop({}, condition(carried), carried, [&](const Tensors& inputs) {
    Tensors outputs = body({inputs.begin() + 2, inputs.end()});
    outputs.insert(outputs.begin(), as_condition(condition(outputs)));
    return outputs;
  });
}

Tensors loop_over(Dim count, const Tensors& carried,
                  const std::function<Tensors(Dim, const Tensors&)>& body) {
  return loop(count, true, carried, [&](const Tensors& inputs) {
    const Dim step = data_dependent_size(max(count - 1, 0));
    Builder::current().as_number(inputs[0], step);
    Tensors outputs = body(step, {inputs.begin() + 2, inputs.end()});
    outputs.insert(outputs.begin(), inputs[1]);
    return outputs;
  });
}

}  // namespace pt2c
