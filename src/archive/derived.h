#pragma once

#include "archive/storage.h"

namespace pt2c {

/// How to compute rows of bytes from other storages, whenever they are read.
struct Derivation {
  /// Equal recipes give equal bytes from equal inputs. It is the same in every run.
  std::string recipe;
  std::vector<StoragePtr> inputs;
  uint64_t rows = 0;
  uint64_t row_bytes = 0;
  uint64_t rows_at_once = 1;
  /// Fills `into` with `count` rows from `first` on. It need not check its inputs.
  std::function<void(uint64_t first, uint64_t count, std::span<std::byte> into)> produce;
};

/// Holds at most `rows_at_once` rows in memory, and none once it has been read to its end.
StoragePtr derive(Derivation derivation);

}  // namespace pt2c
