// The build gives this file the flags for AVX2 and FMA.
#ifdef __x86_64__
#define Eigen pt2c_avx2_eigen
#define PT2C_ARITHMETIC kAvx2Arithmetic
#include "kernels/arithmetic_eigen.inc"
#endif
