#include "archive/storage.h"

#include <libdeflate.h>

#include <algorithm>

#include "pt2c/error.h"

namespace pt2c {

Storage::Storage(std::string contents)
    : file_(std::make_shared<InputFile>("", std::move(contents))), bytes_(file_->bytes()) {}

Storage::Storage(std::shared_ptr<const InputFile> file, Bytes bytes, std::string name,
                 std::optional<uint32_t> crc)
    : file_(std::move(file)), bytes_(bytes), name_(std::move(name)), crc_(crc) {}

Bytes Storage::checked_bytes() const {
  if (!crc_ || checked_) return bytes_;
  // A large entry leaves memory as it is read. A small one stays for the caller.
  constexpr size_t kChunkBytes = size_t{4} << 20;
  constexpr size_t kResidentBytes = size_t{32} << 20;
  constexpr size_t kWorthPrefetching = size_t{128} << 10;
  uint32_t crc = 0;
  for (size_t at = 0; at < bytes_.size(); at += kChunkBytes) {
    const Bytes chunk = bytes_.subspan(at, std::min(kChunkBytes, bytes_.size() - at));
    if (chunk.size() >= kWorthPrefetching) file_->prefetch(chunk);
    crc = crc32_of(chunk, crc);
    if (bytes_.size() > kResidentBytes) file_->release(chunk);
  }
  if (crc != *crc_) throw_damaged("its entry " + name_ + " fails its CRC-32 checksum");
  checked_ = true;
  return bytes_;
}

uint32_t crc32_of(Bytes bytes, uint32_t so_far) {
  return bytes.empty() ? so_far : libdeflate_crc32(so_far, bytes.data(), bytes.size());
}

void throw_damaged(const std::string& why) {
  throw Error("the archive is damaged: " + why, "copy or export it again");
}

}  // namespace pt2c
