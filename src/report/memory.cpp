#include "report/sections.h"

namespace pt2c::reporting {

void write_memory(PageWriter& json, const Compiled& compiled, const Outline& outline) {
  if (has_errors(compiled.findings) || !compiled.memory || !compiled.needs) return;
  const MemoryChart chart = compiled.memory();
  json.key("memory").begin_object();
  json.number("arena", compiled.needs->arena_bytes)
      .number("bound", compiled.needs->arena_lower_bound);
  json.objects("instructions", chart.steps, [&](const MemoryChart::Step& step) {
    json.text("kernel", step.name).number("node", outline.position_of(step.origin));
  });
  json.objects("buffers", chart.blocks, [&](const MemoryChart::Block& block) {
    json.text("type", to_string(block.type)).number("offset", block.offset);
    json.number("bytes", block.bytes).number("first", block.first).number("last", block.last);
  });
  json.end_object();
}

}  // namespace pt2c::reporting
