#pragma once

#include "archive/entries.h"

namespace pt2c {

/// Reads the directory of the ZIP or ZIP64 file in `bytes`, a part of `file`. Stored entries are
/// read in place, and deflated ones are inflated into memory.
Entries zip_entries(const std::shared_ptr<const InputFile>& file, Bytes bytes);

bool starts_like_zip(Bytes bytes);

}  // namespace pt2c
