// The body of arithmetic_*.cpp, which name the table. Each gives Eigen a namespace of its own, so
// that the linker takes no instructions of one for another's.

#define EIGEN_MPL2_ONLY
#include <Eigen/Cholesky>
#include <unsupported/Eigen/SpecialFunctions>

#include "kernels/arithmetic.h"

namespace pt2c {
namespace {

using RowMajor = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
using View = Eigen::Map<RowMajor, Eigen::Unaligned, Eigen::OuterStride<>>;
using Values = Eigen::Map<const Eigen::ArrayXf>;

View view(Matrix x) { return {x.data, x.rows, x.columns, Eigen::OuterStride<>(x.stride)}; }

void add_product(Matrix sum, Matrix left, Matrix right, Transposed transposed, float factor) {
  if (transposed == Transposed::Left) {
    view(sum).noalias() += factor * view(left).transpose() * view(right);
  } else if (transposed == Transposed::Right) {
    view(sum).noalias() += factor * view(left) * view(right).transpose();
  } else {
    view(sum).noalias() += factor * view(left) * view(right);
  }
}

void add_gram(Matrix sum, Matrix x) {
  view(sum).selfadjointView<Eigen::Lower>().rankUpdate(view(x).transpose());
}

bool factor(Matrix symmetric) {
  View in_place = view(symmetric);
  return Eigen::LLT<Eigen::Ref<RowMajor>>(in_place).info() == Eigen::Success;
}

void divide(Matrix x, Matrix factor) {
  const View lower = view(factor);
  lower.transpose().triangularView<Eigen::Upper>().solveInPlace<Eigen::OnTheRight>(view(x));
  lower.triangularView<Eigen::Lower>().solveInPlace<Eigen::OnTheRight>(view(x));
}

template <typename Function>
void apply(const float* from, float* to, int64_t count) {
  Eigen::Map<Eigen::ArrayXf>(to, count) = Function()(Values(from, count));
}

constexpr auto kExp = [](const Values& x) { return x.exp(); };
constexpr auto kErf = [](const Values& x) { return x.erf(); };
constexpr auto kTanh = [](const Values& x) { return x.tanh(); };
// Eigen's own loses the digits of small results.
constexpr auto kSigmoid = [](const Values& x) { return (1 + (-x).exp()).inverse(); };

}  // namespace

const Arithmetic PT2C_ARITHMETIC{add_product,
                                 add_gram,
                                 factor,
                                 divide,
                                 apply<decltype(kExp)>,
                                 apply<decltype(kErf)>,
                                 apply<decltype(kTanh)>,
                                 apply<decltype(kSigmoid)>};

}  // namespace pt2c
