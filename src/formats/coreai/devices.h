#pragma once

#include "pipeline/format.h"

namespace pt2c::coreai {

/// Apple's GPU and Neural Engine. Core AI chooses among them as it loads a model, so they differ
/// only in name.
std::vector<Device> devices();

}  // namespace pt2c::coreai
