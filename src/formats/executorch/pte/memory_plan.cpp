// Buffers are placed one by one, each at the lowest offset that is free for its lifetime. The order
// decides how good that is, so the buffers that end up too high go earlier in the next round.

#include "formats/executorch/pte/memory_plan.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <optional>

#include "base/checked.h"

namespace pt2c::pte {
namespace {

constexpr int kMostRounds = 16;
/// These keep planning fast where very many buffers are alive together.
constexpr uint64_t kMostPairs = 2'000'000;
constexpr uint64_t kMostPairsPerBuffer = 64;

uint64_t most_alive(const std::vector<Lifetime>& buffers, uint64_t alignment) {
  size_t end = 0;
  for (const Lifetime& life : buffers) end = std::max(end, life.last + 1);
  std::vector<uint64_t> change(end + 1);
  for (const Lifetime& life : buffers) {
    change[life.first] += align_up(life.bytes, alignment);
    change[life.last + 1] -= align_up(life.bytes, alignment);
  }
  std::partial_sum(change.begin(), change.end(), change.begin());
  return *std::max_element(change.begin(), change.end());
}

std::vector<size_t> indices(size_t count) {
  std::vector<size_t> all(count);
  std::iota(all.begin(), all.end(), 0);
  return all;
}

std::vector<size_t> ordered_by(const std::vector<Lifetime>& buffers, size_t Lifetime::*time) {
  std::vector<size_t> order = indices(buffers.size());
  std::stable_sort(order.begin(), order.end(),
                   [&](size_t a, size_t b) { return buffers[a].*time < buffers[b].*time; });
  return order;
}

/// For each buffer, those that are alive at some time of its life.
using Contemporaries = std::vector<std::vector<uint32_t>>;

/// Empty if more pairs than `most_pairs` are alive together.
std::optional<Contemporaries> contemporaries_among(const std::vector<Lifetime>& buffers,
                                                   uint64_t most_pairs) {
  Contemporaries found(buffers.size());
  std::vector<uint32_t> alive;
  uint64_t pairs = 0;
  for (const size_t born : ordered_by(buffers, &Lifetime::first)) {
    std::erase_if(alive, [&](size_t other) { return buffers[other].last < buffers[born].first; });
    pairs += alive.size();
    if (pairs > most_pairs) return std::nullopt;
    found[born] = alive;
    for (const uint32_t other : alive) found[other].push_back(static_cast<uint32_t>(born));
    alive.push_back(static_cast<uint32_t>(born));
  }
  return found;
}

/// Gives each buffer, at its birth, the smallest free block that holds it.
MemoryPlan plan_by_reuse(const std::vector<Lifetime>& buffers) {
  MemoryPlan plan{std::vector<uint64_t>(buffers.size())};
  std::vector<uint64_t> block_bytes(buffers.size());
  std::multimap<uint64_t, uint64_t> free_offsets_by_size;
  const std::vector<size_t> by_death = ordered_by(buffers, &Lifetime::last);
  auto dying = by_death.begin();
  for (const size_t born : ordered_by(buffers, &Lifetime::first)) {
    for (; buffers[*dying].last < buffers[born].first; ++dying)
      free_offsets_by_size.emplace(block_bytes[*dying], plan.offsets[*dying]);
    const uint64_t bytes = align_up(buffers[born].bytes, kTensorAlignment);
    auto block = free_offsets_by_size.lower_bound(bytes);
    if (block == free_offsets_by_size.end()) {
      block = free_offsets_by_size.emplace(bytes, plan.arena_bytes);
      plan.arena_bytes += bytes;
    }
    block_bytes[born] = block->first;
    plan.offsets[born] = block->second;
    free_offsets_by_size.erase(block);
  }
  return plan;
}

class Planner {
 public:
  Planner(const std::vector<Lifetime>& buffers, const Contemporaries& contemporaries)
      : buffers_(buffers),
        contemporaries_(contemporaries),
        goal_(most_alive(buffers, kTensorAlignment)) {}

  MemoryPlan run() {
    improve([](const Lifetime& life) { return life.bytes; });
    improve([](const Lifetime& life) -> uint64_t { return life.last - life.first + 1; });
    return best_;
  }

 private:
  uint64_t size_of(size_t buffer) const {
    return align_up(buffers_[buffer].bytes, kTensorAlignment);
  }

  /// Starts with the buffers of the highest `rank`.
  void improve(uint64_t (*rank)(const Lifetime&)) {
    std::vector<double> priority;
    priority.reserve(buffers_.size());
    for (const Lifetime& life : buffers_) priority.push_back(static_cast<double>(rank(life)));
    for (int round = 0; round < kMostRounds; ++round) {
      if (best_.arena_bytes <= goal_ || pairs_visited_ > kMostPairs) return;
      const MemoryPlan plan = place(priority);
      if (plan.arena_bytes < best_.arena_bytes) best_ = plan;
      for (size_t i = 0; i < buffers_.size(); ++i) {
        if (plan.offsets[i] + size_of(i) > goal_) priority[i] *= 1.5;
      }
    }
  }

  MemoryPlan place(const std::vector<double>& priority) {
    std::vector<size_t> order = indices(buffers_.size());
    std::stable_sort(order.begin(), order.end(),
                     [&](size_t a, size_t b) { return priority[a] > priority[b]; });
    MemoryPlan plan{std::vector<uint64_t>(buffers_.size())};
    std::vector<uint64_t> ends(buffers_.size());  // 0 until the buffer is placed.
    std::vector<std::pair<uint64_t, uint64_t>> taken;
    for (const size_t buffer : order) {
      if (size_of(buffer) == 0) continue;
      pairs_visited_ += contemporaries_[buffer].size();
      taken.clear();
      for (const uint32_t other : contemporaries_[buffer]) {
        if (ends[other] > 0) taken.emplace_back(plan.offsets[other], ends[other]);
      }
      std::sort(taken.begin(), taken.end());
      uint64_t offset = 0;
      for (const auto& [start, end] : taken) {
        if (offset + size_of(buffer) <= start) break;
        offset = std::max(offset, end);
      }
      plan.offsets[buffer] = offset;
      ends[buffer] = offset + size_of(buffer);
      plan.arena_bytes = std::max(plan.arena_bytes, ends[buffer]);
    }
    return plan;
  }

  const std::vector<Lifetime>& buffers_;
  const Contemporaries& contemporaries_;
  uint64_t goal_;
  MemoryPlan best_{{}, UINT64_MAX};
  uint64_t pairs_visited_ = 0;
};

}  // namespace

MemoryPlan plan_memory(const std::vector<Lifetime>& buffers) {
  MemoryPlan plan = plan_by_reuse(buffers);
  if (const uint64_t waste = plan.arena_bytes - most_alive(buffers, kTensorAlignment); waste > 0) {
    const bool is_worth_effort = waste > plan.arena_bytes / 100;
    const uint64_t most_pairs =
        kMostPairsPerBuffer * buffers.size() + (is_worth_effort ? kMostPairs : 0);
    if (const std::optional<Contemporaries> contemporaries =
            contemporaries_among(buffers, most_pairs))
      plan = std::min(Planner(buffers, *contemporaries).run(), plan,
                      [](const auto& a, const auto& b) { return a.arena_bytes < b.arena_bytes; });
  }
  plan.lower_bound = most_alive(buffers, 1);
  return plan;
}

}  // namespace pt2c::pte
