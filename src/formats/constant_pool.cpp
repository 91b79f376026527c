#include "formats/constant_pool.h"

#include <fmt/core.h>

#include "base/ids.h"
#include "base/text.h"
#include "ir/fingerprint.h"

namespace pt2c {
namespace {

/// The bytes of a computed constant, if they lie in memory as they will be written.
std::optional<std::string_view> bytes_at_hand(const Constant& constant) {
  if (constant.storage->is_from_archive() || !constant.is_stored_as_is()) return std::nullopt;
  return as_text(
      constant.storage->computed().subspan(constant.extent().offset, constant.byte_size()));
}

/// Views that differ only in how the same run of bytes is divided into axes become equal.
Constant flattened(const Constant& constant) {
  return constant.is_contiguous() ? constant.reshaped({constant.numel()}).value_or(constant)
                                  : constant;
}

}  // namespace

bool ConstantPool::has_same_bytes(const Constant& a, const Constant& b) {
  if (!a.is_like_view(b)) return false;
  const auto [known, is_new] = are_same_.try_emplace({a.storage, b.storage});
  if (is_new) known->second = a.storage->holds_same_bytes(*b.storage);
  return known->second;
}

size_t ConstantPool::add(const Constant& constant, std::string_view name) {
  // Checksums can be made to collide.
  int tries_left = 16;
  const std::optional<std::string_view> bytes = bytes_at_hand(constant);
  const Constant flat = flattened(constant);
  const size_t hash = bytes ? std::hash<std::string_view>()(*bytes) : fingerprint(flat, 0);
  for (auto [each, last] = by_hash_.equal_range(hash); each != last && tries_left-- > 0; ++each) {
    const Constant& other = constants_[each->second].constant;
    if (bytes ? bytes == bytes_at_hand(other) : has_same_bytes(flat, flattened(other)))
      return each->second;
  }
  by_hash_.emplace(hash, constants_.size());
  constants_.push_back({name, constant});
  return constants_.size() - 1;
}

std::string ConstantPool::key_for(const Constant& constant, std::string_view name, uint64_t use,
                                  bool is_apart) {
  const size_t index = add(constant, name);
  const auto [known, is_new] = key_of_use_.try_emplace({index, use, is_apart}, keys_.size());
  // A fingerprint may collide, and so cannot be all of a key.
  if (is_new)
    keys_.push_back(
        {fmt::format("{:016x}-{}", fingerprint(constant, use), keys_.size()), index, is_apart});
  return keys_[known->second].text;
}

}  // namespace pt2c
