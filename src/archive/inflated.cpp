#include "archive/inflated.h"

#include <fmt/core.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <vector>

#include "archive/storage.h"
#include "base/scratch_file.h"

namespace pt2c {
namespace {

constexpr uint64_t kChunkBytes = uint64_t{128} << 10;

struct Deflated {
  std::shared_ptr<const ByteSource> source;
  ByteRange range;
  uint64_t size;  ///< Once inflated.
  std::string name;
};

/// One pass over an entry, from its first byte.
class Inflater {
 public:
  explicit Inflater(const Deflated& entry)
      : entry_(entry), unread_(entry.range), input_(std::min(kChunkBytes, unread_.size)) {
    if (inflateInit2(&stream_, -MAX_WBITS) != Z_OK) throw std::bad_alloc();
  }
  Inflater(const Inflater&) = delete;
  Inflater& operator=(const Inflater&) = delete;
  ~Inflater() { inflateEnd(&stream_); }

  uint64_t position() const { return position_; }

  void read(std::span<std::byte> into) {
    if (produce(into) != into.size()) fail();
    position_ += into.size();
    if (std::array<std::byte, 1> more{}; position_ == entry_.size && produce(more) != 0) fail();
  }

  void stream_to(uint64_t end, const std::function<void(Bytes)>& consume) {
    std::vector<std::byte> chunk;
    while (position_ < end) {
      chunk.resize(std::min(kChunkBytes, end - position_));
      read(chunk);
      consume(chunk);
    }
  }

 private:
  /// Returns how much of `into` it filled, which is all unless the stream ends.
  size_t produce(std::span<std::byte> into) {
    size_t filled = 0;
    for (int status = Z_OK; filled < into.size() && status != Z_STREAM_END;) {
      if (stream_.avail_in == 0) refill();
      const auto room = static_cast<uInt>(std::min<size_t>(into.size() - filled, INT32_MAX));
      stream_.next_out = reinterpret_cast<Bytef*>(&into[filled]);
      stream_.avail_out = room;
      status = inflate(&stream_, Z_NO_FLUSH);
      if (status == Z_MEM_ERROR) throw std::bad_alloc();
      if (status != Z_OK && status != Z_STREAM_END) fail();
      filled += room - stream_.avail_out;
    }
    return filled;
  }

  void refill() {
    input_.resize(std::min(kChunkBytes, unread_.size));
    entry_.source->read(unread_.offset, input_);
    unread_ = {unread_.offset + input_.size(), unread_.size - input_.size()};
    stream_.next_in = reinterpret_cast<Bytef*>(input_.data());
    stream_.avail_in = static_cast<uInt>(input_.size());
  }

  [[noreturn]] void fail() const {
    throw_damaged(fmt::format("its entry {} does not decompress", entry_.name));
  }

  const Deflated& entry_;
  ByteRange unread_;
  std::vector<std::byte> input_;
  z_stream stream_{};
  uint64_t position_ = 0;
};

class Inflated final : public ByteSource {
 public:
  explicit Inflated(Deflated entry) : entry_(std::move(entry)) {}

  uint64_t size() const override { return entry_.size; }

  void read(uint64_t offset, std::span<std::byte> into) const override {
    constexpr uint64_t kMostSkippedBytes = uint64_t{32} << 20;
    const std::lock_guard lock(mutex_);
    // A pass is put back only if it succeeds and has bytes left.
    std::unique_ptr<Inflater> pass = std::move(pass_);
    if (pass && pass->position() > offset) pass.reset();
    skipped_bytes_ += offset - (pass ? pass->position() : 0);
    if (!on_disk_ && skipped_bytes_ > kMostSkippedBytes) move_to_disk();
    if (on_disk_) return on_disk_->read(offset, into);

    if (!pass) pass = std::make_unique<Inflater>(entry_);
    pass->stream_to(offset, [](Bytes) {});
    pass->read(into);
    if (pass->position() < entry_.size) pass_ = std::move(pass);
  }

 private:
  void move_to_disk() const {
    ScratchFile file;
    Inflater(entry_).stream_to(entry_.size, [&](Bytes chunk) { file.append(chunk); });
    on_disk_ = std::move(file);
  }

  Deflated entry_;
  mutable std::mutex mutex_;
  mutable std::unique_ptr<Inflater> pass_;
  mutable uint64_t skipped_bytes_ = 0;
  mutable std::optional<ScratchFile> on_disk_;
};

}  // namespace

std::shared_ptr<const ByteSource> inflated(std::shared_ptr<const ByteSource> source,
                                           ByteRange deflated, uint64_t size, std::string name) {
  constexpr uint64_t kBestDeflateRatio = 1032;
  if (size / kBestDeflateRatio > deflated.size)
    throw_damaged(fmt::format("its entry {} claims a size that it cannot have", name));
  return std::make_shared<Inflated>(Deflated{std::move(source), deflated, size, std::move(name)});
}

}  // namespace pt2c
