// Sparse matrices that the model builds from edges. Their value is the dense matrix, which a
// product does not need. The importer lets no other operator see one.

#include "ops/ops.h"

namespace pt2c {
namespace {

constexpr std::string_view kFromEdges = "pt2c::from_edges";

Tensor sparse_coo(Tensor edges, Tensor values, const Shape& sizes, MaybeDType dtype,
                  const Arg& /*is_coalesced*/) {
  require(sizes.size() == 2 && edges.rank() == 2 && values.rank() == 1,
          "only a sparse matrix of numbers is supported");
  values = cast(values, dtype);
  return primitive(kFromEdges, {edges, values, sizes}, {values.dtype(), sizes});
}

Tensor dense(Tensor edges, Tensor values, const Shape& sizes) {
  const Tensors places{select(edges, 0, 0), select(edges, 0, 1)};
  return call("aten::index_put", {full(sizes, 0, values.dtype()), places, values, true});
}

/// It costs a row of `x` for each edge.
Tensor sparse_mm(Tensor matrix, Tensor x) {
  const Args* made = made_by(kFromEdges, matrix);
  require(made != nullptr && x.rank() == 2,
          "only a matrix that is built from edges may multiply a dense one");
  const Tensor edges = tensor_of((*made)[0]);
  const Tensor terms =
      index_select(x, 0, select(edges, 0, 1)) * unsqueeze(tensor_of((*made)[1]), 1);
  return call("aten::index_add",
              {full({matrix.size(0), x.size(1)}, 0, x.dtype()), 0, select(edges, 0, 0), terms});
}

}  // namespace

void add_sparse_rules(RuleSet& rules) {
  rules.add("aten::sparse_coo_tensor.indices_size", sparse_coo);
  rules.add(kFromEdges, dense);
  rules.add("aten::_sparse_mm", sparse_mm);
  // Equal edges add up, whether or not they are merged first.
  rules.add("aten::coalesce", [](Tensor x) { return x; });
}

}  // namespace pt2c
