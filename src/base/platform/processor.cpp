#include "base/platform/platform.h"

#ifdef __x86_64__
#include <cpuid.h>
#endif

namespace pt2c::platform {

// With Zig's libraries, `__builtin_cpu_supports` denies every feature.
std::string_view vector_instructions() {
#ifdef __x86_64__
  const auto has = [](unsigned bits, unsigned wanted) { return (bits & wanted) == wanted; };
  unsigned unused = 0;
  unsigned basic = 0;
  unsigned extended = 0;
  __get_cpuid(1, &unused, &unused, &basic, &unused);
  __get_cpuid_count(7, 0, &unused, &extended, &unused, &unused);
  if (!has(basic, bit_OSXSAVE | bit_FMA)) return "";

  // The system must also save the registers.
  constexpr unsigned kYmm = 0x06;
  constexpr unsigned kZmm = 0xE6;
  unsigned saved = 0;
  __asm__("xgetbv" : "=a"(saved), "=d"(unused) : "c"(0));
  if (has(saved, kZmm) && has(extended, bit_AVX512VL | bit_AVX512BW | bit_AVX512DQ))
    return "avx512";
  if (has(saved, kYmm) && has(extended, bit_AVX2)) return "avx2";
#endif
  return "";
}

}  // namespace pt2c::platform
