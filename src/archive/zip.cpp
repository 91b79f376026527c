// Debian's minizip misreads ZIP64 offsets on 64-bit systems, so the directory is parsed here.

#include "archive/zip.h"

#include <fmt/core.h>
#include <libdeflate.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "pt2c/error.h"

namespace pt2c {
namespace {

constexpr std::string_view kEndSignature = "PK\x05\x06";
constexpr std::string_view kEnd64LocatorSignature = "PK\x06\x07";
constexpr std::string_view kEnd64Signature = "PK\x06\x06";
constexpr std::string_view kEntrySignature = "PK\x01\x02";
constexpr std::string_view kHeaderSignature = "PK\x03\x04";
constexpr size_t kEndBytes = 22;
constexpr size_t kEnd64LocatorBytes = 20;
constexpr size_t kEntryBytes = 46;
constexpr size_t kHeaderBytes = 30;
constexpr uint64_t kStored = 0;
constexpr uint64_t kDeflate = 8;

/// Bounds-checked access to little-endian fields.
struct Record {
  Bytes bytes;

  Record from(uint64_t at, uint64_t count) const {
    if (at > bytes.size() || count > bytes.size() - at)
      throw_damaged("a part of it lies outside the file");
    return {bytes.subspan(at, count)};
  }
  Record from(uint64_t at) const { return from(at, bytes.size() - std::min(at, bytes.size())); }
  bool is(std::string_view signature) const { return as_text(bytes).starts_with(signature); }
  uint64_t number(uint64_t at, size_t width) const {
    uint64_t value = 0;
    std::memcpy(&value, from(at, width).bytes.data(), width);
    return value;
  }
};

struct Directory {
  uint64_t count;
  Record entries;
};

std::optional<Directory> find_directory(Record zip) {
  if (zip.bytes.size() < kEndBytes) return std::nullopt;
  const size_t last = zip.bytes.size() - kEndBytes;
  const size_t first = last - std::min<size_t>(last, UINT16_MAX);  // A comment may follow.
  const size_t found = as_text(zip.bytes).substr(first).rfind(kEndSignature, last - first);
  if (found == std::string_view::npos) return std::nullopt;
  const size_t end = first + found;
  if (end < kEnd64LocatorBytes || !zip.from(end - kEnd64LocatorBytes).is(kEnd64LocatorSignature)) {
    return Directory{zip.number(end + 10, 2), zip.from(zip.number(end + 16, 4))};
  }
  const Record end64 = zip.from(zip.number(end - kEnd64LocatorBytes + 8, 8));
  if (!end64.is(kEnd64Signature)) throw_damaged("its ZIP64 directory is malformed");
  return Directory{end64.number(32, 8), zip.from(end64.number(48, 8))};
}

struct Extent {
  uint64_t size;
  uint64_t stored_size;
  uint64_t header_offset;
};

/// A field that is all ones has its real value among the extras, in the block with id 1.
Extent extent_of(Record entry, Record extras) {
  while (extras.bytes.size() >= 4 && extras.number(0, 2) != 1) {
    extras = extras.from(4 + extras.number(2, 2));
  }
  uint64_t next = 4;
  const auto field = [&](uint64_t at) {
    const uint64_t value = entry.number(at, 4);
    return value == UINT32_MAX ? extras.number(std::exchange(next, next + 8), 8) : value;
  };
  return {field(24), field(20), field(42)};
}

/// Reads a copy, because mapping each header would bring the weights around it into memory.
uint64_t header_size(const InputFile& file, Record header, std::string_view name) {
  std::array<std::byte, kHeaderBytes> copy{};
  const auto offset = static_cast<off_t>(file.offset_of(header.bytes));
  if (file.is_mapped() &&
      pread(file.descriptor(), copy.data(), copy.size(), offset) == std::ssize(copy)) {
    header = {copy};
  }
  if (!header.is(kHeaderSignature) || header.number(26, 2) != name.size()) {
    throw_damaged(fmt::format("the header of its entry {} is malformed", name));
  }
  return kHeaderBytes + name.size() + header.number(28, 2);
}

std::string inflate(Bytes deflated, uint64_t size, std::string_view name) {
  constexpr uint64_t kBestDeflateRatio = 1032;
  if (size / kBestDeflateRatio > deflated.size()) {
    throw_damaged(fmt::format("its entry {} claims a size that it cannot have", name));
  }
  const std::unique_ptr<libdeflate_decompressor, decltype(&libdeflate_free_decompressor)> inflater(
      libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  if (!inflater) throw std::bad_alloc();
  std::string contents(size, '\0');
  if (libdeflate_deflate_decompress(inflater.get(), deflated.data(), deflated.size(),
                                    contents.data(), size, nullptr) != LIBDEFLATE_SUCCESS) {
    throw_damaged(fmt::format("its entry {} does not decompress", name));
  }
  return contents;
}

/// What the directory says of an entry.
struct Listing {
  std::string name;
  Bytes stored;
  uint64_t size;
  uint32_t crc;
  uint64_t method;
  bool is_encrypted;
};

/// Reads the listing at the start of `directory`, and steps past it.
Listing take_listing(const InputFile& file, Record zip, Record& directory) {
  const Record entry = directory;
  if (!entry.is(kEntrySignature)) throw_damaged("its ZIP directory is malformed");
  std::string name(as_text(entry.from(kEntryBytes, entry.number(28, 2)).bytes));
  std::replace(name.begin(), name.end(), '\\', '/');  // As some tools on Windows write them.
  const Record extras = entry.from(kEntryBytes + name.size(), entry.number(30, 2));
  directory = entry.from(kEntryBytes + name.size() + extras.bytes.size() + entry.number(32, 2));
  const auto [size, stored_size, offset] = extent_of(entry, extras);
  const uint64_t start = offset + header_size(file, zip.from(offset, kHeaderBytes), name);
  return {.name = std::move(name),
          .stored = zip.from(start, stored_size).bytes,
          .size = size,
          .crc = static_cast<uint32_t>(entry.number(16, 4)),
          .method = entry.number(10, 2),
          .is_encrypted = (entry.number(8, 2) & 1) != 0};
}

StoragePtr open_entry(std::shared_ptr<const InputFile> file, const Listing& entry) {
  if (entry.is_encrypted || (entry.method != kStored && entry.method != kDeflate)) {
    throw Error(
        fmt::format("the entry {} is encrypted, or compressed other than by deflate", entry.name),
        "unpack the archive and zip it again with default options");
  }
  Bytes bytes = entry.stored;
  if (entry.method == kDeflate) {
    auto inflated = std::make_shared<InputFile>("", inflate(bytes, entry.size, entry.name));
    file->release(bytes);
    bytes = inflated->bytes();
    file = std::move(inflated);
  }
  if (bytes.size() != entry.size)
    throw_damaged(fmt::format("its entry {} has two sizes", entry.name));
  // PyTorch writes 0 when it is told to skip checksums.
  const std::optional<uint32_t> crc = entry.crc == 0 ? std::nullopt : std::optional(entry.crc);
  return std::make_shared<Storage>(std::move(file), bytes, entry.name, crc);
}

[[noreturn]] void lacks_directory(const InputFile& file, Bytes bytes) {
  if (bytes.size() != file.bytes().size() || file.path().empty())
    throw_damaged("a ZIP file inside it has no directory");
  throw Error(file.path() + " is truncated: the ZIP directory at its end is missing",
              "the copy or download may have stopped early; compare its size with the original");
}

}  // namespace

bool starts_like_zip(Bytes bytes) {
  return Record{bytes}.is(kHeaderSignature) || Record{bytes}.is(kEndSignature);
}

Entries zip_entries(const std::shared_ptr<const InputFile>& file, Bytes bytes) {
  std::optional<Directory> directory = find_directory({bytes});
  if (!directory) lacks_directory(*file, bytes);
  kEntryLimit.enforce(directory->count);
  Entries entries;
  uint64_t stored_bytes = 0;
  uint64_t inflated_bytes = 0;
  for (uint64_t i = 0; i < directory->count; ++i) {
    const Listing entry = take_listing(*file, {bytes}, directory->entries);
    // Entries that shared their bytes could multiply the work without bound.
    stored_bytes += entry.stored.size();
    if (stored_bytes > bytes.size()) throw_damaged("its entries overlap");
    if (entry.method == kDeflate) {
      kInflatedBytesLimit.enforce(entry.size);  // So that the sum cannot wrap.
      kInflatedBytesLimit.enforce(inflated_bytes += entry.size);
    }
    entries.add(entry.name, entry.size, [file, entry] { return open_entry(file, entry); });
  }
  return entries;
}

}  // namespace pt2c
