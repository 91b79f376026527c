#include "ops/quantized/grouped.h"

#include "ir/builder.h"
#include "ops/nn/linear.h"
#include "ops/ops.h"
#include "ops/quantized/affine.h"
#include "ops/quantized/torchao.h"

namespace pt2c {
namespace {

Tensor as_floats(Tensor stored) {
  return stored.dtype() == DType::Float32 ? stored : call(kWidenCodes, {stored, DType::Float32});
}

/// `pick` takes the rows that are wanted from each of the weight's tensors.
template <typename Pick>
Tensor values(const GroupedWeight& weight, Pick pick) {
  const bool is_signed = weight.codes.dtype() == DType::Int8;
  Tensor codes = as_floats(pick(weight.codes));
  if (weight.bits == 4) {
    const Tensor high = floor(codes * 0.0625);
    codes = stack({codes - high * 16, high}, -1);
  }
  const Tensor zeros = weight.zeros ? unsqueeze(as_floats(pick(*weight.zeros)), -1)
                                    : Tensor(is_signed ? 0 : 1 << (weight.bits - 1));
  const Tensor steps = reshape(codes, {codes.size(0), weight.groups(), weight.group}) - zeros;
  return weight.trimmed(flatten(steps * unsqueeze(as_floats(pick(weight.scales)), -1), 1, 2));
}

Tensor linear_by_values(Tensor x, const Arg& packed, MaybeTensor bias, int64_t rounding) {
  GroupedWeight weight = GroupedWeight::from(packed);
  // A tied layer shares the signed bytes that the kernels of embeddings read.
  if (weight.is_tied && weight.bits == 8 && !weight.zeros)
    weight.codes = constant_like(weight.codes, constant_of(weight.codes).with_sign_flipped());
  if (static_cast<Rounding>(rounding) == Rounding::ByRow) x = rounded_by_row(x);
  return linear_layer(x, values(weight, [](Tensor all) { return all; }), bias);
}

}  // namespace

GroupedWeight GroupedWeight::from(const Arg& arg) {
  const Args& items = arg.items();
  const auto integer = [&](size_t i) { return items.at(i).dim().constant_term(); };
  require(items.size() == 7 && items[0].value() && items[1].value(), "its weight is malformed");
  return {Tensor(items[0].value()),
          Tensor(items[1].value()),
          items[2].value() ? MaybeTensor(Tensor(items[2].value())) : std::nullopt,
          integer(3),
          integer(4),
          integer(5),
          items[6].boolean()};
}

GroupedWeight::operator Arg() const {
  return Args{codes, scales, zeros, bits, group, columns, is_tied};
}

Tensor GroupedWeight::padded(Tensor x) const {
  if (padded_columns() == columns) return x;
  return call("aten::constant_pad_nd", {x, Ints{0, padded_columns() - columns}, 0});
}

Tensor GroupedWeight::trimmed(Tensor x) const { return narrow(x, -1, 0, columns); }

Tensor grouped_linear(Tensor x, const GroupedWeight& weight, MaybeTensor bias, Rounding rounding) {
  require(x.rank() > 0 && possibly(x.size(-1) == weight.columns), "the shapes do not fit");
  if (bias && !(is_constant(*bias) && same(bias->shape(), {weight.rows()})))
    return grouped_linear(x, weight, {}, rounding) + cast(*bias, DType::Float32);
  if (bias) bias = constant_like(*bias, constant_of(*bias).cast_to(DType::Float32));
  return primitive(kGroupedLinear,
                   {cast(x, DType::Float32), weight, bias, static_cast<int>(rounding)},
                   {DType::Float32, resized(x, -1, weight.rows())});
}

Tensor grouped_rows(const GroupedWeight& weight, Tensor index) {
  Shape shape = index.shape();
  shape.emplace_back(weight.columns);
  return primitive(kGroupedRows, {weight, index}, {DType::Float32, shape});
}

Tensor picked_rows(const GroupedWeight& weight, Tensor index) {
  const Tensor rows =
      values(weight, [&](Tensor all) { return index_select(all, 0, flatten(index)); });
  Shape shape = index.shape();
  shape.push_back(rows.size(1));
  return reshape(rows, shape);
}

const Constant& constant_of(Tensor x) {
  const Constant* known = Builder::current().graph().constant_of(x.id());
  if (known == nullptr) refuse("a weight is computed at run time");
  return *known;
}

Tensor constant_like(Tensor like, const std::optional<Constant>& constant) {
  if (!constant) refuse("its weight cannot be stored in the kernel's order");
  return Builder::current().constant(*constant, Builder::current().graph()[like.id()].name);
}

void add_quantized_grouped_rules(RuleSet& rules) {
  rules.add(kGroupedLinear, linear_by_values);
  rules.add(kGroupedRows, [](const Arg& weight, Tensor index) {
    return picked_rows(GroupedWeight::from(weight), index);
  });
}

}  // namespace pt2c
