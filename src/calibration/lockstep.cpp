#include "calibration/lockstep.h"

#include "base/scratch_file.h"
#include "ops/calls.h"

namespace pt2c {
namespace {

Calls all_of(const Samples& samples) {
  Calls calls = samples.used;
  calls.insert(calls.end(), samples.held_out.begin(), samples.held_out.end());
  return calls;
}

Arrays in_float32(Arrays values) {
  for (Array& x : values) x = x.cast_to(DType::Float32);
  return values;
}

}  // namespace

Lockstep::Lockstep(const Program& program, const Samples& samples, const Node* last_layer)
    : exact_(std::in_place, program, samples.used),
      quantized_(program, all_of(samples)),
      last_layer_(last_layer) {
  if (last_layer == nullptr) end_calibration();
}

void Lockstep::end_calibration() {
  quantized_.drop_calls(exact_.value().call_count());
  exact_.reset();
}

void Lockstep::advance(const Execution::Substitutes& substitutes) {
  if (exact_ && &next() == last_layer_) end_calibration();
  if (exact_) exact_->advance();
  quantized_.advance(substitutes);
}

RoundedLayer Lockstep::round(const Array& weight, const Grid& grid, bool corrects_bias) {
  const ValueId input = calls::Layer(next().args).input.value();
  return round_against(next(), weight, grid, in_float32(exact_.value().values_of(input)),
                       in_float32(quantized_.values_of(input)), corrects_bias);
}

class SpilledConstants::File final : public ByteSource {
 public:
  uint64_t size() const override { return size_; }
  void read(uint64_t offset, std::span<std::byte> into) const override { file_.read(offset, into); }

  ByteRange append(Bytes bytes) {
    file_.append(bytes);
    return {std::exchange(size_, size_ + bytes.size()), bytes.size()};
  }

 private:
  ScratchFile file_;
  uint64_t size_ = 0;
};

Constant SpilledConstants::add(DType dtype, Ints sizes, Bytes bytes) {
  if (!file_) file_ = std::make_shared<File>();
  const ByteRange range = file_->append(bytes);
  Ints strides = strides_of(sizes);
  const StoragePtr part = std::make_shared<Storage>(file_, range, "weights", crc32_of(bytes));
  // As a derived storage, it is known to have scales that pt2c has chosen.
  return {dtype, std::move(sizes), std::move(strides), 0,
          std::make_shared<Storage>(part, "calibrated", std::vector{part})};
}

}  // namespace pt2c
