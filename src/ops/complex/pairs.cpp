// Operators that cross between real and complex tensors.

#include "ops/complex/pairs.h"

#include <numbers>

#include "ir/builder.h"
#include "ops/ops.h"

namespace pt2c {
namespace {

Tensor part(Tensor z, size_t index) {
  const Tensor pairs = to_pairs(z);
  // A chain of complex operators need not join and split the parts at every link.
  const Args* joined = made_by("aten::cat", pairs);
  if (joined != nullptr && (*joined)[1].dim().is(z.rank()) && (*joined)[0].items().size() == 2) {
    const Tensor column((*joined)[0].items()[index].value());
    if (column.size(-1).is(1)) return squeeze(column, -1);
  }
  return select(pairs, -1, index);
}

Tensor convert(Tensor x, DType dtype) {
  if (is_bool(dtype)) return real_part(x) | imaginary_part(x);
  if (!is_complex(dtype)) return cast(real_part(x), dtype);
  if (is_complex(x.dtype())) return from_pairs(cast(to_pairs(x), real_dtype(dtype)));
  return from_parts(cast(x, real_dtype(dtype)), 0);
}

Tensor angle_of_real(Tensor x) { return where(x < 0, std::numbers::pi, where(isnan(x), x, 0)); }

Tensor angle_of_complex(Tensor z) { return call("aten::atan2", {imaginary_part(z), real_part(z)}); }

Tensor is_real(Tensor z) {
  return is_complex(z.dtype()) ? imaginary_part(z) == 0 : full(z.shape(), true, DType::Bool);
}

}  // namespace

Tensor to_pairs(Tensor z) { return Builder::current().as_pairs(z); }

Tensor from_pairs(Tensor pairs) { return Builder::current().as_complex(pairs); }

Tensor from_parts(Tensor real, Tensor imaginary) {
  const DType dtype = result_type({real, imaginary});
  const Shape shape = broadcast_shape({real, imaginary});
  const auto spread = [&](Tensor x) { return expand(cast(x, dtype), shape); };
  return from_pairs(stack({spread(real), spread(imaginary)}, -1));
}

Tensor from_polar(Tensor magnitude, Tensor angle) {
  return from_parts(magnitude * cos(angle), magnitude * sin(angle));
}

Tensor real_part(Tensor z) { return is_complex(z.dtype()) ? part(z, 0) : z; }

Tensor imaginary_part(Tensor z) { return is_complex(z.dtype()) ? part(z, 1) : full_like(z, 0); }

Tensor conjugate(Tensor z) {
  if (!is_complex(z.dtype())) return z;
  return from_pairs(to_pairs(z) * constant(Ints{1, -1}, {2}, real_dtype(z.dtype())));
}

Types stored_types(Types types) {
  for (Type& type : types) {
    if (is_complex(type.dtype)) type.shape.emplace_back(2);
    type = Type{real_dtype(type.dtype), type.shape};
  }
  return types;
}

Tensors from_stored(Tensors values, const Types& types) {
  require(values.size() == types.size(), "it gives another number of results");
  for (size_t i = 0; i < values.size(); ++i) {
    if (is_complex(types[i].dtype)) values[i] = from_pairs(values[i]);
  }
  return values;
}

void add_complex_pairs_rules(RuleSet& rules) {
  rules.add("aten::view_as_real", to_pairs).only_complex();
  rules.alias("aten::view_as_real_copy", "aten::view_as_real");
  rules.add("aten::view_as_complex", from_pairs);
  rules.alias("aten::view_as_complex_copy", "aten::view_as_complex");
  rules.add("aten::complex", from_parts);
  rules.add("aten::polar", from_polar);
  rules.add("aten::_to_copy", convert).only_complex();

  rules.add("aten::real", real_part).also_complex();
  rules.add("aten::imag", imaginary_part).only_complex();
  rules.add("aten::isreal", is_real).also_complex();
  rules.add("aten::angle", angle_of_real, Promote::IntToFloat);
  rules.add("aten::angle", angle_of_complex).only_complex();
  for (const std::string_view op : {"aten::conj", "aten::_conj", "aten::_conj_copy",
                                    "aten::conj_physical", "aten::_conj_physical"}) {
    rules.add(op, conjugate).also_complex();
  }
  // PyTorch conjugates and negates lazily. Here that has happened by the time it is resolved.
  for (const std::string_view op : {"aten::resolve_conj", "aten::resolve_neg"})
    rules.alias(op, "aten::alias");
  for (const std::string_view op : {"aten::_neg_view", "aten::_neg_view_copy"})
    rules.alias(op, "aten::neg");
}

}  // namespace pt2c
