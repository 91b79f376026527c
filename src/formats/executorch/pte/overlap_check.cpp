#include <map>
#include <stdexcept>

#include "formats/executorch/pte/memory_plan.h"

namespace pt2c::pte {
namespace {

/// Knows which buffers hold what was last written to them.
class Arena {
 public:
  Arena(const Method& method, const MemoryPlan& plan) : method_(method), plan_(plan) {}

  void write(const Buffers& buffers) {
    for (const BufferId buffer : buffers) {
      const uint64_t start = plan_.offsets[buffer.index];
      if (end_of(buffer) > plan_.arena_bytes || start % kTensorAlignment != 0)
        throw std::logic_error("the memory plan misplaces a tensor");
      auto first = intact_.lower_bound(start);
      if (first != intact_.begin() && end_of(std::prev(first)->second) > start) --first;
      intact_.erase(first, intact_.lower_bound(end_of(buffer)));
      intact_.emplace(start, buffer);
    }
  }

  void expect_intact(const Buffers& buffers) const {
    for (const BufferId buffer : buffers) {
      const auto found = intact_.find(plan_.offsets[buffer.index]);
      if (found == intact_.end() || found->second != buffer)
        throw std::logic_error("the memory plan lets two live tensors overlap");
    }
  }

 private:
  uint64_t end_of(BufferId buffer) const {
    return plan_.offsets[buffer.index] + method_.buffer_bytes[buffer.index];
  }

  const Method& method_;
  const MemoryPlan& plan_;
  /// By offset.
  std::map<uint64_t, BufferId> intact_;
};

}  // namespace

void check_no_overlap(const Method& method, const MemoryPlan& plan) {
  Arena arena(method, plan);
  arena.write(method.given);
  arena.expect_intact(method.given);
  // Both arms of a branch run, and each loop runs twice: no real run overwrites more.
  std::vector<bool> has_looped(method.instructions.size());
  for (size_t at = 0; at < method.instructions.size();) {
    const Instruction& instruction = method.instructions[at];
    arena.expect_intact(instruction.reads);
    arena.write(instruction.writes);
    arena.expect_intact(instruction.reads);
    arena.expect_intact(instruction.writes);
    const auto* jump = std::get_if<JumpUnless>(&instruction.action);
    const bool loops = jump != nullptr && jump->destination <= at && !has_looped[at];
    has_looped[at] = true;
    at = loops ? jump->destination : at + 1;
  }
  arena.expect_intact(method.kept);
}

}  // namespace pt2c::pte
