#pragma once

#include "pipeline/format.h"

namespace pt2c::litert {

Delegated lower(const Program& source, const Pipeline& pipeline);

}  // namespace pt2c::litert
