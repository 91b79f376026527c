#include "base/sha256.h"

#include <Sha256.h>

#include <mutex>

namespace pt2c {

struct Sha256::State : CSha256 {};

Sha256::Sha256() : state_(std::make_unique<State>()) {
  static std::once_flag chosen;
  std::call_once(chosen, Sha256Prepare);  // Picks the processor's own instructions.
  Sha256_Init(state_.get());
}

Sha256::~Sha256() = default;

void Sha256::add(Bytes bytes) {
  Sha256_Update(state_.get(), reinterpret_cast<const Byte*>(bytes.data()), bytes.size());
}

std::string Sha256::finish() {
  std::string digest(SHA256_DIGEST_SIZE, '\0');
  Sha256_Final(state_.get(), reinterpret_cast<Byte*>(digest.data()));
  return digest;
}

}  // namespace pt2c
