#pragma once

#include "pt2c/run.h"

namespace pt2c {

/// `run`, whose errors say that the inputs are from `source`.
RunResult run_from(std::string_view source, const Model& model,
                   const std::vector<NamedTensor>& inputs);

/// With distinct names, and float32 for what NumPy has no dtype for.
std::vector<NamedTensor> for_numpy(std::vector<NamedTensor> tensors);

}  // namespace pt2c
