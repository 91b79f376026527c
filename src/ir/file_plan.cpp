#include "ir/file_plan.h"

#include <algorithm>
#include <future>

#include "base/checked.h"
#include "base/parallel.h"
#include "base/progress.h"
#include "pt2c/error.h"

namespace pt2c {
namespace {

/// Below this, a system call of its own costs more than passing the bytes through memory.
constexpr uint64_t kSmallestStreamedBytes = 16 << 10;

void stream_into(const OutputFile& file, uint64_t offset, const Constant& constant,
                 const CountBytes& count) {
  constant.stream([&](Bytes chunk) {
    file.write(offset, chunk);
    offset += chunk.size();
    count(chunk.size());
  });
}

}  // namespace

void FilePlan::append(std::string_view bytes) {
  const bool continues =
      !literals_.empty() && literals_.back().offset + literals_.back().bytes.size() == size_;
  if (!continues) literals_.push_back({size_, ""});
  literals_.back().bytes += bytes;
  size_ += bytes.size();
}

uint64_t FilePlan::append(const Constant& constant) {
  const uint64_t offset = size_;
  if (constant.byte_size() < kSmallestStreamedBytes && !constant.storage->is_from_archive()) {
    append(constant.bytes());
  } else {
    weights_.push_back({offset, constant});
    size_ += constant.byte_size();
  }
  return offset;
}

void FilePlan::append(FilePlan other) {
  for (Literal& literal : other.literals_)
    literals_.push_back({size_ + literal.offset, std::move(literal.bytes)});
  for (Weight& weight : other.weights_)
    weights_.push_back({size_ + weight.offset, std::move(weight.constant)});
  size_ += other.size_;
}

void FilePlan::align(uint64_t alignment) {
  append(std::string(align_up(size_, alignment) - size_, '\0'));
}

void FilePlan::write(const std::string& path) const {
  OutputFile file(path, size_);
  fill(file);
  const CommitGuard guard(path);
  file.commit();
}

size_t FilePlan::writing_threads() const {
  // Writes to one file take turns in the kernel, so for a copy more threads would only hold more
  // memory.
  constexpr size_t kCopyingThreads = 3;
  const bool computes = std::ranges::any_of(
      weights_, [](const Weight& weight) { return weight.constant.storage->is_derived(); });
  return computes ? SIZE_MAX : kCopyingThreads;
}

void FilePlan::fill(const OutputFile& file, const std::function<void(Bytes)>& follow) const {
  for (const Literal& literal : literals_) file.write(literal.offset, as_bytes(literal.bytes));
  std::future<void> follower;
  // If a weight fails, these are broken before the follower is waited for.
  std::vector<std::promise<void>> written(weights_.size());
  std::vector<std::future<void>> awaited;
  awaited.reserve(written.size());
  for (std::promise<void>& each : written) awaited.push_back(each.get_future());
  follower = std::async(std::launch::async, [&, awaited = std::move(awaited)]() mutable {
    std::vector<std::byte> buffer(256 << 10);
    for (uint64_t at = 0, i = 0; i <= awaited.size(); ++i) {
      if (i < awaited.size()) awaited[i].get();
      const uint64_t end = i + 1 < awaited.size() ? weights_[i + 1].offset : size_;
      while (at < end) {
        const std::span chunk(buffer.data(), std::min<uint64_t>(buffer.size(), end - at));
        if (!file.read(at, chunk)) throw Error("cannot read back " + file.path());
        follow(chunk);
        at += chunk.size();
      }
    }
  });
  watch_write(size_, [&](const CountBytes& count) {
    run_in_parallel(weights_.size(), writing_threads(), [&](size_t i) {
      stream_into(file, weights_[i].offset, weights_[i].constant, count);
      written[i].set_value();
    });
  });
  follower.get();
}

void FilePlan::fill(const OutputFile& file) const {
  std::vector<const Weight*> largest_first;
  largest_first.reserve(weights_.size());
  for (const Weight& weight : weights_) largest_first.push_back(&weight);
  std::stable_sort(largest_first.begin(), largest_first.end(),
                   [](const Weight* a, const Weight* b) {
                     return a->constant.byte_size() > b->constant.byte_size();
                   });

  watch_write(size_, [&](const CountBytes& count) {
    run_in_parallel(largest_first.size() + 1, writing_threads(), [&](size_t i) {
      if (i < largest_first.size())
        return stream_into(file, largest_first[i]->offset, largest_first[i]->constant, count);
      for (const Literal& literal : literals_) file.write(literal.offset, as_bytes(literal.bytes));
    });
  });
}

}  // namespace pt2c
