#pragma once

#include <vector>

#include "ir/program.h"
#include "partition/npu.h"

namespace pt2c {

/// What `check` says of an NPU: why nodes stay on the CPU, and an error if all do.
std::vector<Finding> npu_findings(const Program& program, const npu::Npu& npu);

}  // namespace pt2c
