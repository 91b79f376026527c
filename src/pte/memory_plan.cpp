// Buffers are placed one by one, each at the lowest offset that is free for its lifetime. The order
// decides how good that is, so the buffers that end up too high go earlier in the next round.

#include "pte/memory_plan.h"

#include <algorithm>
#include <numeric>

#include "base/checked.h"

namespace pt2c::pte {
namespace {

constexpr int kMostRounds = 16;
/// Keeps planning fast where very many buffers are alive together.
constexpr uint64_t kMostPairsVisited = 4'000'000;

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

/// An interval tree, laid over the buffers in the order of their births.
class Contemporaries {
 public:
  explicit Contemporaries(const std::vector<Lifetime>& buffers)
      : buffers_(buffers), by_birth_(indices(buffers.size())), latest_(buffers.size()) {
    std::stable_sort(by_birth_.begin(), by_birth_.end(),
                     [&](size_t a, size_t b) { return buffers[a].first < buffers[b].first; });
    build(0, buffers.size());
  }

  /// Replaces `found` by the buffers that are alive at some time of `life`.
  void find(const Lifetime& life, std::vector<size_t>& found) const {
    found.clear();
    search(life, 0, buffers_.size(), found);
  }

 private:
  size_t build(size_t begin, size_t end) {
    if (begin == end) return 0;
    const size_t middle = (begin + end) / 2;
    return latest_[middle] = std::max(
               {buffers_[by_birth_[middle]].last, build(begin, middle), build(middle + 1, end)});
  }

  void search(const Lifetime& life, size_t begin, size_t end, std::vector<size_t>& found) const {
    const size_t middle = (begin + end) / 2;
    if (begin == end || latest_[middle] < life.first) return;
    search(life, begin, middle, found);
    const Lifetime& other = buffers_[by_birth_[middle]];
    if (other.first > life.last) return;
    if (other.last >= life.first) found.push_back(by_birth_[middle]);
    search(life, middle + 1, end, found);
  }

  const std::vector<Lifetime>& buffers_;
  std::vector<size_t> by_birth_;
  /// The last death in the subtree whose root is at this position.
  std::vector<size_t> latest_;
};

class Planner {
 public:
  explicit Planner(const std::vector<Lifetime>& buffers)
      : buffers_(buffers), contemporaries_(buffers), goal_(most_alive(buffers, kTensorAlignment)) {}

  MemoryPlan run() {
    improve([](const Lifetime& life) { return life.bytes; });
    improve([](const Lifetime& life) { return life.last - life.first + 1; });
    best_.lower_bound = most_alive(buffers_, 1);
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
      if (best_.arena_bytes <= goal_ || pairs_visited_ > kMostPairsVisited) return;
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
    std::vector<bool> is_placed(buffers_.size());
    std::vector<size_t> others;
    for (const size_t buffer : order) {
      if (size_of(buffer) == 0) continue;
      contemporaries_.find(buffers_[buffer], others);
      pairs_visited_ += others.size();
      std::erase_if(others, [&](size_t other) { return !is_placed[other]; });
      std::sort(others.begin(), others.end(),
                [&](size_t a, size_t b) { return plan.offsets[a] < plan.offsets[b]; });
      uint64_t offset = 0;
      for (const size_t other : others) {
        if (offset + size_of(buffer) <= plan.offsets[other]) break;
        offset = std::max(offset, plan.offsets[other] + size_of(other));
      }
      plan.offsets[buffer] = offset;
      plan.arena_bytes = std::max(plan.arena_bytes, offset + size_of(buffer));
      is_placed[buffer] = true;
    }
    return plan;
  }

  const std::vector<Lifetime>& buffers_;
  Contemporaries contemporaries_;
  uint64_t goal_;
  MemoryPlan best_{{}, UINT64_MAX};
  uint64_t pairs_visited_ = 0;
};

}  // namespace

MemoryPlan plan_memory(const std::vector<Lifetime>& buffers) { return Planner(buffers).run(); }

}  // namespace pt2c::pte
