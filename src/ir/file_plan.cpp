#include "ir/file_plan.h"

#include <algorithm>

#include "base/checked.h"
#include "base/parallel.h"
#include "base/progress.h"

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

void FilePlan::fill(const OutputFile& file) const {
  std::vector<const Weight*> largest_first;
  largest_first.reserve(weights_.size());
  for (const Weight& weight : weights_) largest_first.push_back(&weight);
  std::stable_sort(largest_first.begin(), largest_first.end(),
                   [](const Weight* a, const Weight* b) {
                     return a->constant.byte_size() > b->constant.byte_size();
                   });

  // Writes to one file take turns in the kernel, so for a copy more threads would only hold more
  // memory.
  constexpr size_t kCopyingThreads = 3;
  const bool computes = std::ranges::any_of(
      weights_, [](const Weight& weight) { return weight.constant.storage->is_derived(); });
  watch_write(size_, [&](const CountBytes& count) {
    run_in_parallel(largest_first.size() + 1, computes ? SIZE_MAX : kCopyingThreads, [&](size_t i) {
      if (i < largest_first.size())
        return stream_into(file, largest_first[i]->offset, largest_first[i]->constant, count);
      for (const Literal& literal : literals_) file.write(literal.offset, as_bytes(literal.bytes));
    });
  });
}

}  // namespace pt2c
