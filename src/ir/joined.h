#pragma once

// Constants one after another, with nothing copied. Each must be stored as it is.

#include "ir/constant.h"

namespace pt2c {

std::shared_ptr<const ByteSource> joined_bytes(std::vector<Constant> parts);
/// `torch.cat(parts)`.
Constant joined_rows(const std::vector<Constant>& parts);

}  // namespace pt2c
