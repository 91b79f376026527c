#include "ir/fingerprint.h"

#include "base/ids.h"

namespace pt2c {

uint64_t fingerprint(const Constant& constant, uint64_t seed) {
  seed = hash_combine(seed, constant.storage->checksum());
  seed = hash_combine(seed, static_cast<uint64_t>(constant.offset));
  seed = hash_combine(seed, crc32_of(std::as_bytes(std::span(constant.sizes))));
  seed = hash_combine(seed, crc32_of(std::as_bytes(std::span(constant.strides))));
  for (const Transform& each : constant.transforms) seed = hash_combine(seed, each.fingerprint());
  return seed;
}

}  // namespace pt2c
