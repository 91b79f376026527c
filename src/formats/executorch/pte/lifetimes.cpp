#include <algorithm>

#include "formats/executorch/pte/memory_plan.h"

namespace pt2c::pte {

std::vector<Lifetime> lifetimes_of(const Method& method) {
  std::vector<Lifetime> lifetimes(method.buffer_bytes.size(), {0, SIZE_MAX, 0});
  const auto touch = [&](const Buffers& buffers, size_t time) {
    for (const BufferId buffer : buffers) {
      Lifetime& life = lifetimes[buffer.index];
      life = {method.buffer_bytes[buffer.index], std::min(life.first, time), time};
    }
  };
  size_t now = 0;
  touch(method.given, now);
  for (const Instruction& instruction : method.instructions) {
    touch(instruction.reads, ++now);
    touch(instruction.writes, now);
    const auto* jump = std::get_if<JumpUnless>(&instruction.action);
    if (jump == nullptr || jump->destination >= now) continue;
    const size_t top = jump->destination + 1;
    const auto keep_alive = [&](const Buffers& buffers) {
      for (const BufferId buffer : buffers) {
        if (lifetimes[buffer.index].first < top) lifetimes[buffer.index].last = now;
      }
    };
    for (size_t at = jump->destination; at < now; ++at) {
      keep_alive(method.instructions[at].reads);
      keep_alive(method.instructions[at].writes);
    }
  }
  touch(method.kept, now + 1);
  for (Lifetime& life : lifetimes) life.first = std::min(life.first, life.last);
  return lifetimes;
}

}  // namespace pt2c::pte
