#define Eigen pt2c_baseline_eigen
#define PT2C_ARITHMETIC kBaselineArithmetic
#include "kernels/arithmetic_eigen.inc"

namespace pt2c {

const Arithmetic& arithmetic() {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) return kAvx2Arithmetic;
#endif
  return kBaselineArithmetic;
}

}  // namespace pt2c
