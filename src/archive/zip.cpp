// Debian's minizip misreads ZIP64 offsets on 64-bit systems, so the directory is parsed here.

#include "archive/zip.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "archive/inflated.h"
#include "base/read_window.h"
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
constexpr size_t kEnd64Bytes = 56;
constexpr size_t kEntryBytes = 46;
constexpr size_t kHeaderBytes = 30;
constexpr uint64_t kStored = 0;
constexpr uint64_t kDeflate = 8;

void require_inside(ByteRange part, uint64_t size) {
  if (part.offset > size || part.size > size - part.offset)
    throw_damaged("a part of it lies outside the file");
}

/// Bounds-checked access to little-endian fields.
struct Record {
  Bytes bytes;

  Record from(uint64_t at, uint64_t count) const {
    require_inside({at, count}, bytes.size());
    return {bytes.subspan(at, count)};
  }
  Record from(uint64_t at) const {
    return from(at, bytes.size() - std::min<uint64_t>(at, bytes.size()));
  }
  bool is(std::string_view signature) const { return as_text(bytes).starts_with(signature); }
  uint64_t number(uint64_t at, size_t width) const {
    uint64_t value = 0;
    std::memcpy(&value, from(at, width).bytes.data(), width);
    return value;
  }
};

/// A ZIP file, which may be a part of another.
struct Zip {
  std::shared_ptr<const ByteSource> source;
  ByteRange range;

  /// Where `part` of this lies in the source.
  ByteRange locate(ByteRange part) const {
    require_inside(part, range.size);
    return {range.offset + part.offset, part.size};
  }
  std::string read(ByteRange part) const { return source->text(locate(part)); }
};

struct Directory {
  uint64_t count;
  uint64_t offset;
};

std::optional<Directory> find_directory(const Zip& zip) {
  if (zip.range.size < kEndBytes) return std::nullopt;
  // A comment may follow the end record.
  const uint64_t count =
      std::min<uint64_t>(zip.range.size, kEnd64LocatorBytes + kEndBytes + UINT16_MAX);
  const std::string last_bytes = zip.read({zip.range.size - count, count});
  const Record tail{as_bytes(last_bytes)};
  const size_t end = last_bytes.rfind(kEndSignature, count - kEndBytes);
  if (end == std::string::npos) return std::nullopt;
  if (end < kEnd64LocatorBytes || !tail.from(end - kEnd64LocatorBytes).is(kEnd64LocatorSignature))
    return Directory{tail.number(end + 10, 2), tail.number(end + 16, 4)};
  const std::string record = zip.read({tail.number(end - kEnd64LocatorBytes + 8, 8), kEnd64Bytes});
  const Record end64{as_bytes(record)};
  if (!end64.is(kEnd64Signature)) throw_damaged("its ZIP64 directory is malformed");
  return Directory{end64.number(32, 8), end64.number(48, 8)};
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

uint64_t header_size(const Zip& zip, uint64_t offset, std::string_view name) {
  const std::string bytes = zip.read({offset, kHeaderBytes});
  const Record header{as_bytes(bytes)};
  if (!header.is(kHeaderSignature) || header.number(26, 2) != name.size()) {
    throw_damaged(fmt::format("the header of its entry {} is malformed", name));
  }
  return kHeaderBytes + name.size() + header.number(28, 2);
}

/// What the directory says of an entry.
struct Listing {
  std::string name;
  ByteRange stored;  ///< In the ZIP file's source.
  uint64_t size;
  uint32_t crc;
  uint64_t method;
  bool is_encrypted;
};

/// Reads the listing at `at`, and steps past it.
Listing take_listing(const Zip& zip, ReadWindow& directory, uint64_t& at) {
  Record entry{directory.at(zip.locate({at, kEntryBytes}))};
  if (!entry.is(kEntrySignature)) throw_damaged("its ZIP directory is malformed");
  const uint64_t bytes =
      kEntryBytes + entry.number(28, 2) + entry.number(30, 2) + entry.number(32, 2);
  entry = {directory.at(zip.locate({std::exchange(at, at + bytes), bytes}))};
  std::string name(as_text(entry.from(kEntryBytes, entry.number(28, 2)).bytes));
  std::replace(name.begin(), name.end(), '\\', '/');  // As some tools on Windows write them.
  const Record extras = entry.from(kEntryBytes + name.size(), entry.number(30, 2));
  const auto [size, stored_size, offset] = extent_of(entry, extras);
  const uint64_t start = offset + header_size(zip, offset, name);
  return {.name = std::move(name),
          .stored = zip.locate({start, stored_size}),
          .size = size,
          .crc = static_cast<uint32_t>(entry.number(16, 4)),
          .method = entry.number(10, 2),
          .is_encrypted = (entry.number(8, 2) & 1) != 0};
}

StoragePtr open_entry(std::shared_ptr<const ByteSource> source, const Listing& entry) {
  if (entry.is_encrypted || (entry.method != kStored && entry.method != kDeflate)) {
    throw Error(
        fmt::format("the entry {} is encrypted, or compressed other than by deflate", entry.name),
        "unpack the archive and zip it again with default options");
  }
  ByteRange range = entry.stored;
  if (entry.method == kDeflate) {
    source = inflated(std::move(source), entry.stored, entry.size, entry.name);
    range = {0, entry.size};
  }
  if (range.size != entry.size)
    throw_damaged(fmt::format("its entry {} has two sizes", entry.name));
  // PyTorch writes 0 when it is told to skip checksums.
  const std::optional<uint32_t> crc = entry.crc == 0 ? std::nullopt : std::optional(entry.crc);
  return std::make_shared<Storage>(std::move(source), range, entry.name, crc);
}

Entries entries_of(const Zip& zip, Directory directory) {
  constexpr size_t kBytesAtOnce = size_t{64} << 10;
  kEntryLimit.enforce(directory.count);
  ReadWindow listings(*zip.source, kBytesAtOnce);
  Entries entries;
  uint64_t stored_bytes = 0;
  uint64_t inflated_bytes = 0;
  for (uint64_t i = 0; i < directory.count; ++i) {
    const Listing entry = take_listing(zip, listings, directory.offset);
    // Entries that shared their bytes could multiply the work without bound.
    stored_bytes += entry.stored.size;
    if (stored_bytes > zip.range.size) throw_damaged("its entries overlap");
    if (entry.method == kDeflate) {
      kInflatedBytesLimit.enforce(entry.size);  // So that the sum cannot wrap.
      kInflatedBytesLimit.enforce(inflated_bytes += entry.size);
    }
    entries.add(entry.name, entry.size,
                [source = zip.source, entry] { return open_entry(source, entry); });
  }
  return entries;
}

}  // namespace

bool starts_like_zip(const InputFile& file) {
  const std::string start = file.text({0, kHeaderSignature.size()});
  return start == kHeaderSignature || start == kEndSignature;
}

Entries zip_entries(const std::shared_ptr<const InputFile>& file) {
  const Zip zip{file, {0, file->size()}};
  if (const std::optional<Directory> directory = find_directory(zip))
    return entries_of(zip, *directory);
  throw Error(file->path() + " is truncated: the ZIP directory at its end is missing",
              "the copy or download may have stopped early; compare its size with the original");
}

Entries zip_entries(const Storage& entry) {
  const Zip zip{entry.source(), entry.range_in_source()};
  const std::optional<Directory> directory = find_directory(zip);
  if (!directory) throw_damaged("a ZIP file inside it has no directory");
  return entries_of(zip, *directory);
}

}  // namespace pt2c
