#include "formats/indices.h"
#include "formats/onnx/op.h"

namespace pt2c::onnx {
namespace {

MaybeTensor index_get(Tensor x, const Indices& indices) {
  const IndexRun run(indices);
  if (run.tensors.size() == 1)
    return Op("Gather", {x, run.tensors[0]}).with("axis", run.first_axis).result();
  // The decomposition reaches later axes without a Transpose.
  if (run.first_axis > 0) return std::nullopt;
  return Op("GatherND", {x, coordinates(run.tensors, run.shape)}).result();
}

MaybeTensor index_put(Tensor x, const Indices& indices, Tensor values, bool accumulates) {
  // ONNX Runtime's ScatterND reduces on several threads, and loses updates to a repeated place.
  if (accumulates) return std::nullopt;
  return Op("ScatterND", {x, put_coordinates(x, IndexRun(indices), values), values}).like(x);
}

Tensor scatter(Tensor x, int64_t axis, Tensor index, Tensor source) {
  return Op("ScatterElements", {x, from_start_only(index), source}).with("axis", axis).like(x);
}

/// ONNX Runtime loads a reduction of halves or bools, but then fails to run it.
Tensor scatter_with(std::string_view reduction, Tensor x, int64_t axis, Tensor index,
                    Tensor source) {
  const DType dtype = is_bool(x.dtype()) ? DType::Int32 : compute_type(x.dtype());
  Op op("ScatterElements", {cast(x, dtype), from_start_only(index), cast(source, dtype)});
  return cast(op.with("axis", axis).with("reduction", reduction).like(x), x.dtype());
}

Tensor scatter_add(Tensor x, int64_t axis, Tensor index, Tensor source) {
  return scatter_with("add", x, axis, index, source);
}

MaybeTensor scatter_reduce(Tensor x, int64_t axis, Tensor index, Tensor source,
                           std::string_view reduce) {
  if (reduce == "prod") return scatter_with("mul", x, axis, index, source);
  if (target_opset() < 18) return std::nullopt;
  const Tensor y = scatter_with(reduce == "amax" ? "max" : "min", x, axis, index, source);
  if (!is_floating(x.dtype())) return y;
  // ONNX Runtime drops NaN here.
  return where(scatter_with("max", isnan(x), axis, index, isnan(source)), NAN, y);
}

Tensor nonzero(Tensor mask) {
  const Tensor by_axis = Op("NonZero", {mask}).shaped({mask.rank(), result_types()[0].shape[0]});
  return mask.rank() == 1 ? reshape(by_axis, {by_axis.size(1), 1}) : transpose(by_axis, 0, 1);
}

}  // namespace

void add_indexing_rules(RuleSet& rules) {
  rules.add("aten::index.Tensor", index_get);
  rules.add("aten::index_put", index_put);
  rules.add("aten::scatter.src", scatter);
  rules.add("aten::scatter_add", scatter_add).since(16);
  rules.add("aten::scatter_reduce.two", scatter_reduce).since(16);
  rules.add("aten::nonzero", nonzero);
}

}  // namespace pt2c::onnx
