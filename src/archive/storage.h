#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <string>

#include "base/file.h"

namespace pt2c {

/// Bytes that tensors are views of: an entry of an archive, or something computed.
class Storage {
 public:
  /// Bytes that pt2c computed.
  explicit Storage(std::string contents);
  /// An archive's entry, which should have the checksum `crc`.
  Storage(std::shared_ptr<const InputFile> file, Bytes bytes, std::string name,
          std::optional<uint32_t> crc);

  const InputFile& file() const { return *file_; }
  const std::shared_ptr<const InputFile>& shared_file() const { return file_; }
  bool is_from_archive() const { return !name_.empty(); }
  const std::string& name() const { return name_; }
  uint64_t size() const { return bytes_.size(); }
  std::optional<uint32_t> crc() const { return crc_; }

  /// The bytes, once they have passed their checksum. Throws an Error if they do not.
  Bytes checked_bytes() const;
  /// For callers that read none of the bytes, or that see to the checksum themselves.
  Bytes unchecked_bytes() const { return bytes_; }

 private:
  std::shared_ptr<const InputFile> file_;
  Bytes bytes_;
  std::string name_;
  std::optional<uint32_t> crc_;
  mutable std::atomic<bool> checked_ = false;
};

using StoragePtr = std::shared_ptr<const Storage>;

uint32_t crc32_of(Bytes bytes, uint32_t so_far = 0);

/// Throws an Error that says "the archive is damaged", and `why`.
[[noreturn]] void throw_damaged(const std::string& why);

}  // namespace pt2c
