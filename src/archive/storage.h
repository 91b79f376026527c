#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "base/file.h"

namespace pt2c {

/// Bytes that tensors are views of: an entry of an archive, or something computed.
///
/// What `read` and `stream` give counts only once `check` has passed. Reading from first byte to
/// last is the fastest way: it leaves `check` nothing to do, and inflates an entry only once.
class Storage final : public ByteSource {
 public:
  /// Bytes that pt2c computed.
  explicit Storage(std::string contents)
      : computed_(std::move(contents)), range_{0, computed_.size()} {}
  /// An archive's entry, which should have the checksum `crc`.
  Storage(std::shared_ptr<const ByteSource> source, ByteRange range, std::string name,
          std::optional<uint32_t> crc);

  /// What archive/derived.h computes from `inputs`.
  Storage(std::shared_ptr<const ByteSource> source, std::string recipe,
          std::vector<std::shared_ptr<const Storage>> inputs);

  /// Whether it is read piece by piece: from an archive, or from what is derived from one.
  bool is_from_archive() const { return source_ != nullptr; }
  bool is_derived() const { return !inputs_.empty(); }
  const std::string& name() const { return name_; }
  uint64_t size() const override { return range_.size; }
  std::optional<uint32_t> crc() const { return crc_; }
  /// `crc()`, or else what it would be.
  uint32_t checksum() const;
  /// The archive's file if the entry is stored in it as it is. Null for what was computed.
  const std::shared_ptr<const ByteSource>& source() const { return source_; }
  ByteRange range_in_source() const { return range_; }
  /// All the bytes, unless they are from an archive.
  Bytes computed() const { return as_bytes(computed_); }

  void read(uint64_t offset, std::span<std::byte> into) const override;
  /// Hands over `range` in chunks that fit the processor's cache and split no element.
  void stream(ByteRange range, const std::function<void(Bytes)>& consume) const;
  /// Throws an Error if the entry fails its checksum.
  void check() const;
  /// Reads both only if their checksums agree.
  bool holds_same_bytes(const Storage& other) const;
  /// All the bytes, checked.
  std::string contents() const;

 private:
  std::string computed_;
  std::shared_ptr<const ByteSource> source_;
  ByteRange range_;
  std::string name_;
  std::optional<uint32_t> crc_;
  std::vector<std::shared_ptr<const Storage>> inputs_;

  mutable std::recursive_mutex mutex_;
  mutable uint64_t summed_bytes_ = 0;
  mutable std::optional<uint32_t> checksum_;
  mutable uint32_t sum_ = 0;  ///< The checksum of the first `summed_bytes_`.
};

using StoragePtr = std::shared_ptr<const Storage>;

uint32_t crc32_of(Bytes bytes, uint32_t so_far = 0);

/// Throws an Error that says "the archive is damaged", and `why`.
[[noreturn]] void throw_damaged(const std::string& why);

}  // namespace pt2c
