#include "formats/onnx/rules/matmul.h"
#include <algorithm>
#include "ir/builder.h"

namespace pt2c::onnx {
namespace {

int64_t readers_so_far(Tensor x) {
  const Graph& graph = Builder::current().graph();
  const std::vector<NodeId>& nodes = graph.main().nodes;
  int64_t count = 0;
  for (auto id = nodes.rbegin(); id != nodes.rend() && *id != graph[x.id()].producer; ++id)
    count += std::ranges::count(graph[*id].args, Arg(x)) > 0 ? 1 : 0;
  return count;
}

/// The optimiser moves a constant factor into the product. An extreme one then overflows, and it
/// deletes a scaled operand that an earlier product still reads.
bool has_harmful_factor(Tensor x) {
  const Args* permuted = made_by("aten::permute", x);
  if (permuted != nullptr) x = Tensor((*permuted)[0].value());
  for (const std::string_view op : {"aten::mul.Tensor", "aten::div.Tensor"}) {
    const Args* args = made_by(op, x);
    if (args == nullptr) continue;
    const auto [a, b] = std::pair(tensor_of((*args)[0]), tensor_of((*args)[1]));
    return is_extreme_factor(a) || is_extreme_factor(b) ||
           ((known_value(a) || known_value(b)) &&
            readers_so_far(x) > (permuted != nullptr ? 1 : 0));
  }
  return false;
}

/// Negation is exact, and keeps the optimiser from the factors.
Tensor multiply_matrices(Tensor a, Tensor b) {
  // Older releases have no fused product for float64, or round its factor to float32.
  if (a.dtype() == DType::Float64) {
    const Tensor y = Op("MatMul", {-a, -b}).result();
    return Op("Neg", {-y}).like(y);
  }
  if (has_harmful_factor(a) || has_harmful_factor(b)) return Op("MatMul", {-a, -b}).result();
  return Op("MatMul", {a, b}).result();
}

/// Gemm takes the weight as it is stored.
MaybeTensor linear(Tensor x, Tensor weight, MaybeTensor bias) {
  if (x.rank() != 2 || weight.rank() != 2 || x.size(1).is(0)) return {};
  return Op("Gemm", {x, weight, bias}).with("transB", 1).shaped({x.size(0), weight.size(0)});
}

MaybeTensor addmm(Tensor self, Tensor a, Tensor b, double beta, double alpha) {
  // Gemm's factors are float32 attributes.
  const bool are_exact = a.dtype() != DType::Float64 || (alpha == 1 && beta == 1);
  if (!are_exact || beta == 0 || a.size(1).is(0)) return {};
  const auto unless_one = [](double factor) { return factor == 1 ? Arg() : Arg(factor); };
  return Op("Gemm", {a, b, self})
      .with("alpha", unless_one(alpha))
      .with("beta", unless_one(beta))
      .shaped({a.size(0), b.size(1)});
}

MaybeTensor determinant(Tensor a) {
  if (possibly(a.numel() == 0)) return {};
  return Op("Det", {a}).shaped(sizes_between(a, 0, a.rank() - 2));
}

}  // namespace

bool is_extreme_factor(Tensor x) {
  constexpr double kModerate = 0x1p10;
  const double magnitude = std::fabs(known_value(x).value_or(1));
  return is_floating(x.dtype()) && (magnitude > kModerate || magnitude < 1 / kModerate);
}

void add_matmul_rules(RuleSet& rules) {
  rules.add("aten::matmul", multiply_matrices);
  rules.add("aten::linear", linear).only(kFloats, "input weight bias");
  rules.add("aten::addmm", addmm).only(kFloats, "self mat1 mat2");
  rules.add("aten::linalg_det", determinant).only({DType::Float32});
}

}  // namespace pt2c::onnx
