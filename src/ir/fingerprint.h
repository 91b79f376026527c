#pragma once

#include "ir/constant.h"

namespace pt2c {

/// Mixes into `seed` what tells this constant's bytes from others. It reads them only if their
/// storage has no recorded checksum.
uint64_t fingerprint(const Constant& constant, uint64_t seed);

}  // namespace pt2c
