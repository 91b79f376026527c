#pragma once

#include "ir/file_plan.h"
#include "pipeline/pipeline.h"

namespace pt2c::coreai {

/// The bytecode of lowered programs, each a function. They share their weights.
FilePlan encode(std::span<const NamedProgram> functions);

}  // namespace pt2c::coreai
