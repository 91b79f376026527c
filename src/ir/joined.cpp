#include "ir/joined.h"

#include <fmt/core.h>

#include <algorithm>

#include "ir/fingerprint.h"

namespace pt2c {
namespace {

class Joined final : public ByteSource {
 public:
  explicit Joined(std::vector<Constant> parts) : parts_(std::move(parts)) {
    for (const Constant& part : parts_) ends_.push_back(size() + part.byte_size());
  }

  uint64_t size() const override { return ends_.empty() ? 0 : ends_.back(); }

  void read(uint64_t offset, std::span<std::byte> into) const override {
    for (auto i = std::ranges::upper_bound(ends_, offset) - ends_.begin(); !into.empty(); ++i) {
      const uint64_t left = ends_.at(i) - offset;
      const size_t count = std::min<uint64_t>(left, into.size());
      parts_[i].storage->read(parts_[i].extent().end() - left, into.first(count));
      into = into.subspan(count);
      offset += count;
    }
  }

 private:
  std::vector<Constant> parts_;
  std::vector<uint64_t> ends_;
};

}  // namespace

std::shared_ptr<const ByteSource> joined_bytes(std::vector<Constant> parts) {
  return std::make_shared<const Joined>(std::move(parts));
}

Constant joined_rows(const std::vector<Constant>& parts) {
  Ints sizes = parts[0].sizes;
  sizes[0] = 0;
  std::string recipe = "rows of";
  std::vector<StoragePtr> inputs;
  for (const Constant& part : parts) {
    sizes[0] += part.sizes[0];
    recipe += fmt::format(" {:x}", fingerprint(part, 0));
    inputs.push_back(part.storage);
  }
  return {parts[0].dtype, sizes, static_sizes(contiguous_strides(to_shape(sizes))).value(), 0,
          std::make_shared<Storage>(joined_bytes(parts), recipe, inputs)};
}

}  // namespace pt2c
