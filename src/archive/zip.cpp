#include "archive/zip.h"

#include <fmt/core.h>
#include <libdeflate.h>
#include <minizip/unzip.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "base/limits.h"
#include "pt2c/error.h"

namespace pt2c {
namespace {

/// Lets minizip read from memory.
struct Cursor {
  Bytes bytes;
  uint64_t at = 0;
  /// If set, reads come from a copy, so that entries' headers bring no weights into memory.
  const InputFile* unmapped = nullptr;
  std::array<std::byte, 64> copy = {};
  Bytes copied = {};

  const std::byte* next(size_t size) {
    const Bytes wanted = bytes.subspan(at, size);
    if (unmapped == nullptr || size > copy.size()) return wanted.data();
    if (copied.empty() || wanted.begin() < copied.begin() || wanted.end() > copied.end()) {
      copied = bytes.subspan(at, std::min(copy.size(), bytes.size() - at));
      const auto offset = static_cast<off_t>(unmapped->offset_of(copied));
      if (pread(unmapped->descriptor(), copy.data(), copied.size(), offset) != std::ssize(copied)) {
        copied = {};
        return wanted.data();
      }
    }
    return copy.data() + (wanted.data() - copied.data());
  }

  static Cursor& of(voidpf stream) { return *static_cast<Cursor*>(stream); }

  static uLong read(voidpf /*opaque*/, voidpf stream, void* to, uLong size) {
    Cursor& self = of(stream);
    size = std::min<uint64_t>(size, self.bytes.size() - self.at);
    if (size > 0) std::memcpy(to, self.next(size), size);
    self.at += size;
    return size;
  }

  static long seek(voidpf /*opaque*/, voidpf stream, ZPOS64_T offset, int origin) {
    Cursor& self = of(stream);
    if (origin == ZLIB_FILEFUNC_SEEK_CUR) offset += self.at;
    if (origin == ZLIB_FILEFUNC_SEEK_END) offset += self.bytes.size();
    if (offset > self.bytes.size()) return -1;
    self.at = offset;
    return 0;
  }

  unzFile open() {
    zlib_filefunc64_def io{};
    io.opaque = this;
    io.zopen64_file = [](voidpf self, const void*, int) { return self; };
    io.zread_file = read;
    io.zseek64_file = seek;
    io.ztell64_file = [](voidpf, voidpf stream) -> ZPOS64_T { return of(stream).at; };
    io.zclose_file = [](voidpf, voidpf) { return 0; };
    io.zerror_file = [](voidpf, voidpf) { return 0; };
    return unzOpen2_64("", &io);
  }
};

[[noreturn]] void damaged(const std::string& why) {
  throw Error("the archive is damaged: " + why, "copy or export it again");
}

std::string inflate(Bytes deflated, uint64_t size, std::string_view name) {
  constexpr uint64_t kBestDeflateRatio = 1032;
  kInflatedBytesLimit.enforce(size);
  if (size / kBestDeflateRatio > deflated.size()) {
    damaged(fmt::format("its entry {} claims a size that it cannot have", name));
  }
  const std::unique_ptr<libdeflate_decompressor, decltype(&libdeflate_free_decompressor)> inflater(
      libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  if (!inflater) throw std::bad_alloc();
  std::string contents(size, '\0');
  if (libdeflate_deflate_decompress(inflater.get(), deflated.data(), deflated.size(),
                                    contents.data(), size, nullptr) != LIBDEFLATE_SUCCESS) {
    damaged(fmt::format("its entry {} does not decompress", name));
  }
  return contents;
}

}  // namespace

bool starts_like_zip(Bytes bytes) {
  return as_text(bytes).starts_with("PK\x03\x04") || as_text(bytes).starts_with("PK\x05\x06");
}

Zip::Zip(std::shared_ptr<const InputFile> file, Bytes bytes) : file_(std::move(file)) {
  Cursor cursor{bytes};
  const std::unique_ptr<void, decltype(&unzClose)> zip(cursor.open(), unzClose);
  if (!zip) {
    if (bytes.size() != file_->bytes().size() || file_->path().empty()) {
      damaged("a ZIP file inside it has no directory");
    }
    throw Error(file_->path() + " is truncated: the ZIP directory at its end is missing",
                "the copy or download may have stopped early; compare its size with the original");
  }
  unz_global_info64 directory{};
  unzGetGlobalInfo64(zip.get(), &directory);
  std::string name_buffer(UINT16_MAX, '\0');
  for (uint64_t i = 0; i < directory.number_entry; ++i) {
    unz_file_info64 header{};
    if ((i == 0 ? unzGoToFirstFile(zip.get()) : unzGoToNextFile(zip.get())) != UNZ_OK ||
        unzGetCurrentFileInfo64(zip.get(), &header, name_buffer.data(), name_buffer.size(), nullptr,
                                0, nullptr, 0) != UNZ_OK) {
      damaged("its ZIP directory is malformed");
    }
    const std::string name = name_buffer.substr(0, header.size_filename);
    const bool deflated = header.compression_method == Z_DEFLATED;
    if ((header.flag & 1) != 0 || (!deflated && header.compression_method != 0)) {
      throw Error(
          fmt::format("the entry {} is encrypted, or compressed other than by deflate", name),
          "unpack the archive and zip it again with default options");
    }
    cursor.unmapped = file_->is_mapped() ? file_.get() : nullptr;
    if (unzOpenCurrentFile2(zip.get(), nullptr, nullptr, /*raw=*/1) != UNZ_OK) {
      damaged(fmt::format("the header of its entry {} is malformed", name));
    }
    const uint64_t start = unzGetCurrentFileZStreamPos64(zip.get());
    unzCloseCurrentFile(zip.get());
    cursor.unmapped = nullptr;
    if (start > bytes.size() || header.compressed_size > bytes.size() - start ||
        (!deflated && header.compressed_size != header.uncompressed_size)) {
      damaged(fmt::format("its entry {} does not fit in the file", name));
    }
    const Entry entry{bytes.subspan(start, header.compressed_size), header.uncompressed_size,
                      static_cast<uint32_t>(header.crc), deflated, nullptr};
    if (!entries_.emplace(name, entry).second) damaged(fmt::format("it holds {} twice", name));
  }
}

std::vector<std::string_view> Zip::names() const {
  std::vector<std::string_view> names;
  names.reserve(entries_.size());
  for (const auto& [name, entry] : entries_) names.push_back(name);
  return names;
}

StoragePtr Zip::read(std::string_view name) {
  const auto found = entries_.find(name);
  if (found == entries_.end()) damaged(fmt::format("it lacks the entry {}", name));
  Entry& entry = found->second;
  if (entry.storage) return entry.storage;
  std::shared_ptr<const InputFile> holder = file_;
  Bytes bytes = entry.stored;
  if (entry.deflated) {
    holder = std::make_shared<InputFile>("", inflate(entry.stored, entry.size, name));
    file_->release(entry.stored);
    bytes = holder->bytes();
  }
  // PyTorch writes 0 when it is told to skip checksums.
  const std::optional<uint32_t> crc = entry.crc == 0 ? std::nullopt : std::optional(entry.crc);
  entry.storage = std::make_shared<Storage>(holder, bytes, found->first, crc);
  return entry.storage;
}

}  // namespace pt2c
