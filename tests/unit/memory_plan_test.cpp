#include "formats/executorch/pte/memory_plan.h"

#include <gtest/gtest.h>

#include <random>

namespace pt2c::pte {
namespace {

const BufferId kA(0);
const BufferId kB(1);
const BufferId kC(2);

Instruction step(Buffers reads, Buffers writes) {
  return {KernelCall{}, std::move(reads), std::move(writes)};
}

Method method_of(std::vector<Instruction> instructions, Buffers given, Buffers kept) {
  Method method;
  method.instructions = std::move(instructions);
  method.buffer_bytes = {32, 32, 32};
  method.given = std::move(given);
  method.kept = std::move(kept);
  return method;
}

Method chain() { return method_of({step({kA}, {kB}), step({kB}, {kC})}, {kA}, {kC}); }

Method loop() {
  return method_of({step({kA}, {kB}), step({kB}, {kC}), {JumpUnless{kNoSlot, 0}}}, {kA}, {kC});
}

TEST(MemoryPlan, OfNothingIsEmpty) {
  EXPECT_EQ(plan_memory({}).arena_bytes, 0);
  EXPECT_EQ(plan_memory({{0, 0, 3}}).arena_bytes, 0);
}

TEST(MemoryPlan, PutsSmallBuffersSideBySideWhereALargeOneWas) {
  const MemoryPlan plan = plan_memory({{64, 0, 0}, {32, 1, 2}, {16, 1, 1}, {16, 1, 2}});
  EXPECT_EQ(plan.arena_bytes, 64);
  EXPECT_EQ(plan.lower_bound, 64);
}

TEST(MemoryPlan, DoesBetterThanLargestFirst) {
  // Largest first puts both ends at 0, and then stacks the two in the middle: 112 bytes.
  EXPECT_EQ(plan_memory({{48, 0, 1}, {32, 1, 2}, {32, 2, 3}, {48, 3, 4}}).arena_bytes, 80);
}

TEST(MemoryPlan, GoesBeyondFourGigabytes) {
  constexpr uint64_t kHuge = uint64_t{5} << 30;
  EXPECT_EQ(plan_memory({{kHuge, 0, 1}, {kHuge, 1, 2}}).offsets[1], kHuge);
}

TEST(MemoryPlan, KeepsRandomBuffersApartAndAligned) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 50; ++trial) {
    std::vector<Lifetime> buffers(40);
    for (Lifetime& life : buffers) {
      life = {1 + random() % 500, random() % 30};
      life.last = life.first + random() % 8;
    }
    const MemoryPlan plan = plan_memory(buffers);
    ASSERT_GE(plan.arena_bytes, plan.lower_bound);
    for (size_t a = 0; a < buffers.size(); ++a) {
      ASSERT_EQ(plan.offsets[a] % kTensorAlignment, 0);
      ASSERT_LE(plan.offsets[a] + buffers[a].bytes, plan.arena_bytes);
      for (size_t b = 0; b < a; ++b) {
        ASSERT_TRUE(buffers[a].last < buffers[b].first || buffers[b].last < buffers[a].first ||
                    plan.offsets[a] + buffers[a].bytes <= plan.offsets[b] ||
                    plan.offsets[b] + buffers[b].bytes <= plan.offsets[a]);
      }
    }
  }
}

TEST(MemoryPlan, ReusesBlocksWhereTooManyBuffersMeetToCompareThem) {
  constexpr size_t kCount = 200'000;
  constexpr size_t kAlive = 50'000;
  std::vector<Instruction> steps;
  for (size_t i = 0; i < kCount; ++i)
    steps.push_back(step(i < kAlive ? Buffers{} : Buffers{BufferId(i - kAlive)}, {BufferId(i)}));
  Method method = method_of(std::move(steps), {}, {});
  method.buffer_bytes.clear();
  for (size_t i = 0; i < kCount; ++i) method.buffer_bytes.push_back(16 + i % 7 * 16);
  const MemoryPlan plan = plan_memory(lifetimes_of(method));
  EXPECT_NO_THROW(check_no_overlap(method, plan));
  EXPECT_LE(plan.arena_bytes, plan.lower_bound * 11 / 10);
}

TEST(Lifetimes, LastToTheEndOfALoopThatReadsFromOutside) {
  EXPECT_EQ(plan_memory(lifetimes_of(chain())).arena_bytes, 64);
  EXPECT_EQ(plan_memory(lifetimes_of(loop())).arena_bytes, 96);
}

TEST(OverlapCheck, AcceptsReuseAfterTheLastRead) {
  EXPECT_NO_THROW(check_no_overlap(chain(), {{0, 32, 0}, 64}));
}

TEST(OverlapCheck, CatchesBadPlans) {
  EXPECT_THROW(check_no_overlap(chain(), {{0, 16, 48}, 80}), std::logic_error);
  EXPECT_THROW(check_no_overlap(chain(), {{0, 32, 64}, 80}), std::logic_error);
  EXPECT_THROW(check_no_overlap(loop(), {{0, 32, 0}, 64}), std::logic_error);
  Method stateful = chain();
  stateful.kept.push_back(kA);
  EXPECT_THROW(check_no_overlap(stateful, {{0, 32, 0}, 64}), std::logic_error);
}

}  // namespace
}  // namespace pt2c::pte
