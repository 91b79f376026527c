// Zig links its own plain loops for these functions in place of glibc's vectorised ones.
// Only a name with a version reaches those.

#ifdef PT2C_GLIBC_VERSION

#include <cstddef>

#define PT2C_FROM_GLIBC(result, name, source, parameters, arguments)   \
  __asm__(".symver glibc_" #name ", " #source "@" PT2C_GLIBC_VERSION); \
  extern "C" result glibc_##name parameters;                           \
  extern "C" result name parameters { return glibc_##name arguments; }

PT2C_FROM_GLIBC(void*, memcpy, memmove, (void* to, const void* from, size_t n), (to, from, n))
PT2C_FROM_GLIBC(void*, memmove, memmove, (void* to, const void* from, size_t n), (to, from, n))
PT2C_FROM_GLIBC(void*, memset, memset, (void* to, int byte, size_t n), (to, byte, n))
PT2C_FROM_GLIBC(int, memcmp, memcmp, (const void* a, const void* b, size_t n), (a, b, n))
PT2C_FROM_GLIBC(int, bcmp, memcmp, (const void* a, const void* b, size_t n), (a, b, n))
PT2C_FROM_GLIBC(size_t, strlen, strlen, (const char* text), (text))

#endif
