#include "archive/storage.h"

#include <libdeflate.h>

#include <algorithm>

#include "pt2c/error.h"

namespace pt2c {
namespace {

constexpr uint64_t kChunkBytes = uint64_t{256} << 10;

}  // namespace

Storage::Storage(std::shared_ptr<const ByteSource> source, ByteRange range, std::string name,
                 std::optional<uint32_t> crc)
    : source_(std::move(source)), range_(range), name_(std::move(name)), crc_(crc) {}

Storage::Storage(std::shared_ptr<const ByteSource> source, std::string recipe,
                 std::vector<StoragePtr> inputs)
    : source_(std::move(source)),
      range_{0, source_->size()},
      name_(std::move(recipe)),
      inputs_(std::move(inputs)),
      checksum_(crc32_of(as_bytes(name_))) {}

void Storage::read(uint64_t offset, std::span<std::byte> into) const {
  if (!is_from_archive()) {
    std::copy_n(computed().subspan(offset).begin(), into.size(), into.begin());
    return;
  }
  // Each chunk is summed while it is in the cache.
  for (uint64_t at = 0; at < into.size(); at += kChunkBytes) {
    const std::span<std::byte> chunk = into.subspan(at, std::min(kChunkBytes, into.size() - at));
    const uint64_t start = offset + at;
    const std::lock_guard lock(mutex_);
    source_->read(range_.offset + start, chunk);
    if (!crc_ || summed_bytes_ < start || summed_bytes_ >= start + chunk.size()) continue;
    sum_ = crc32_of(chunk.subspan(summed_bytes_ - start), sum_);
    summed_bytes_ = start + chunk.size();
  }
}

void Storage::stream(ByteRange range, const std::function<void(Bytes)>& consume) const {
  const auto buffer =
      is_from_archive()
          ? std::make_unique_for_overwrite<std::byte[]>(std::min(kChunkBytes, range.size))
          : nullptr;
  for (uint64_t at = range.offset; at < range.end(); at += kChunkBytes) {
    const size_t count = std::min(kChunkBytes, range.end() - at);
    if (buffer) read(at, {buffer.get(), count});
    consume(buffer ? Bytes(buffer.get(), count) : computed().subspan(at, count));
  }
}

uint32_t Storage::checksum() const {
  if (crc_) return *crc_;
  const std::lock_guard lock(mutex_);
  if (!checksum_) {
    uint32_t sum = 0;
    stream({0, size()}, [&](Bytes chunk) { sum = crc32_of(chunk, sum); });
    checksum_ = sum;
  }
  return *checksum_;
}

bool Storage::holds_same_bytes(const Storage& other) const {
  if (this == &other) return true;
  if (size() != other.size() || checksum() != other.checksum()) return false;
  if (is_derived() || other.is_derived()) {
    const auto is_same = [](const StoragePtr& a, const StoragePtr& b) {
      return a->holds_same_bytes(*b);
    };
    return name_ == other.name_ && std::ranges::equal(inputs_, other.inputs_, is_same);
  }
  uint64_t at = 0;
  bool is_same = true;
  stream({0, size()}, [&](Bytes chunk) {
    is_same = is_same && as_text(chunk) == other.text({at, chunk.size()});
    at += chunk.size();
  });
  return is_same;
}

void Storage::check() const {
  for (const StoragePtr& input : inputs_) input->check();
  if (!crc_) return;
  const std::lock_guard lock(mutex_);
  stream({summed_bytes_, size() - summed_bytes_}, [](Bytes) {});
  if (sum_ != *crc_) throw_damaged("its entry " + name_ + " fails its CRC-32 checksum");
}

std::string Storage::contents() const {
  std::string bytes = text({0, size()});
  check();
  return bytes;
}

uint32_t crc32_of(Bytes bytes, uint32_t so_far) {
  return bytes.empty() ? so_far : libdeflate_crc32(so_far, bytes.data(), bytes.size());
}

void throw_damaged(const std::string& why) {
  throw Error("the archive is damaged: " + why, "copy or export it again");
}

}  // namespace pt2c
