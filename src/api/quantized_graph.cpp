#include "api/quantized_graph.h"

#include "lowering/inline_regions.h"
#include "quant/lints.h"

namespace pt2c {

std::optional<Program> flattened(const Program& program) {
  if (program.graph.block_count() == 1) return std::nullopt;
  Program copy = program;
  inline_regions(copy.graph);
  return copy;
}

std::vector<Finding> quantization_lints(const Program& program) {
  if (!program.defects.empty() || !quant::is_quantized(program.graph)) return {};
  const std::optional<Program> flat = flattened(program);
  return quant::lints(quant::Index(flat ? *flat : program));
}

}  // namespace pt2c
