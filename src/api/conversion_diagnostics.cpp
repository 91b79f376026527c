#include "api/conversion_diagnostics.h"

#include "api/quantized_graph.h"
#include "diag/levels.h"
#include "verify/mistakes.h"

namespace pt2c {

std::vector<Diagnostic> conversion_diagnostics(const std::string& target,
                                               std::span<const NamedProgram> sources,
                                               const std::vector<Finding>& findings,
                                               const ConvertOptions& options) {
  validate_levels(options.levels);
  Diagnostics gathered(target);
  gathered.add(findings);
  for (const NamedProgram& source : sources) {
    gathered.add(conversion_mistakes(*source.program, options.checks));
    gathered.add(quantization_lints(*source.program));
  }
  return with_warnings_at_levels(gathered.all(), options.levels);
}

}  // namespace pt2c
