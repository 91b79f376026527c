#pragma once

#include <memory>
#include <string>

#include "base/file.h"

namespace pt2c {

class Sha256 {
 public:
  Sha256();
  ~Sha256();

  void add(Bytes bytes);
  /// The 32 bytes of the digest.
  std::string finish();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace pt2c
