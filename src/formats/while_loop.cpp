#include "formats/while_loop.h"

#include "ir/builder.h"
#include "lowering/target.h"
#include "ops/ops.h"

namespace pt2c {

// It carries the step, the condition, the loop's own values, and room for all of its rows.
Tensors WhileLoop::operator()(MaybeTensor count, Tensor condition, const Tensors& carried,
                              const Arg& body) const {
  Builder& builder = Builder::current();
  const Types& results = result_types();
  Types given;
  for (const Arg& output : builder.graph()[body.block()].outputs)
    given.push_back(tensor_of(output).type());
  Tensors state{cast(0, DType::Int64), condition};
  state.insert(state.end(), carried.begin(), carried.end());
  const auto taken = std::ssize(state);
  for (size_t i = carried.size(); i < results.size(); ++i) {
    Shape shape = given[i + 1].shape;
    shape.insert(shape.begin(), results[i].shape[0]);
    state.push_back(full(shape, 0, results[i].dtype));
  }

  Types types;
  for (const Tensor x : state) types.push_back(x.type());
  const BlockId test = builder.block(types, [&](const Tensors& now) {
    return Tensors{count ? now[1] & (now[0] < *count) : now[1]};
  });
  const BlockId step = builder.block(types, [&](const Tensors& now) {
    Tensors next = with_blocks(splice, {now.begin(), now.begin() + taken}, {body}, given);
    next.insert(next.begin(), now[0] + 1);
    for (auto i = taken; i < std::ssize(next); ++i) next[i] = with_row(now[i], next[i], now[0]);
    return next;
  });
  Types last{types[0], types[1]};
  last.insert(last.end(), results.begin(), results.end());
  const Tensors all = with_blocks(loop, state, {test, step}, last);
  return {all.begin() + 2, all.end()};
}

}  // namespace pt2c
