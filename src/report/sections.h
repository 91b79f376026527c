#pragma once

// The parts of the page's data. Each writes members of the object that is open.

#include "formats/registry.h"
#include "pt2c/report.h"
#include "report/outline.h"

namespace pt2c::reporting {

/// A target's `diagnostics`, and its `verdict` or else its `npu`.
void write_target(PageWriter& json, const Model& model, const Outline& outline,
                  const std::string& target, const ReportOptions& options);

/// `memory`: the plan of a back end that makes one, unless the model does not fit.
void write_memory(PageWriter& json, const Compiled& compiled, const Outline& outline);

}  // namespace pt2c::reporting
