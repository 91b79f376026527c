#include "archive/derived.h"

#include <algorithm>

namespace pt2c {
namespace {

/// Its Storage lets one thread read at a time.
class DerivedSource final : public ByteSource {
 public:
  explicit DerivedSource(Derivation how) : how_(std::move(how)) {}

  uint64_t size() const override { return how_.rows * how_.row_bytes; }

  void read(uint64_t offset, std::span<std::byte> into) const override {
    while (!into.empty()) {
      if (offset < start_ || offset >= start_ + batch_.size()) produce_around(offset);
      const size_t count = std::min<uint64_t>(into.size(), start_ + batch_.size() - offset);
      std::copy_n(&batch_[offset - start_], count, into.begin());
      into = into.subspan(count);
      offset += count;
    }
    if (offset == size()) batch_ = std::vector<std::byte>();
  }

 private:
  void produce_around(uint64_t offset) const {
    const uint64_t first = offset / how_.row_bytes / how_.rows_at_once * how_.rows_at_once;
    const uint64_t count = std::min(how_.rows_at_once, how_.rows - first);
    start_ = size();
    batch_.assign(count * how_.row_bytes, std::byte{0});
    how_.produce(first, count, batch_);
    start_ = first * how_.row_bytes;
  }

  Derivation how_;
  mutable std::vector<std::byte> batch_;
  mutable uint64_t start_ = 0;
};

}  // namespace

StoragePtr derive(Derivation derivation) {
  std::string recipe = derivation.recipe;
  std::vector<StoragePtr> inputs = derivation.inputs;
  return std::make_shared<Storage>(std::make_shared<DerivedSource>(std::move(derivation)),
                                   std::move(recipe), std::move(inputs));
}

}  // namespace pt2c
