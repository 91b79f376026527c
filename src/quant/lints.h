#pragma once

// Warnings about quantisation that is probably not what the model's author meant, for any target.

#include <vector>

#include "diag/diagnostics.h"
#include "quant/index.h"

namespace pt2c::quant {

std::vector<Finding> lints(const Index& index);

}  // namespace pt2c::quant
