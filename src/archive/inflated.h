#pragma once

#include <memory>

#include "base/file.h"

namespace pt2c {

/// The `size` bytes that the part `deflated` of `source` inflates to, for the entry `name`.
/// Reads in order inflate them as a stream. Reads that jump far or often have them inflated once
/// into a temporary file, so time stays linear and memory small.
std::shared_ptr<const ByteSource> inflated(std::shared_ptr<const ByteSource> source,
                                           ByteRange deflated, uint64_t size, std::string name);

}  // namespace pt2c
