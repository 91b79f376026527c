#pragma once

#include "archive/entries.h"

namespace pt2c {

/// Reads the directory of the ZIP or ZIP64 file that is `file`. No entry is read or inflated
/// before its bytes are asked for.
Entries zip_entries(const std::shared_ptr<const InputFile>& file);
/// Likewise for a ZIP file inside an archive. Its own checksums count, and not that of `entry`.
Entries zip_entries(const Storage& entry);

bool starts_like_zip(const InputFile& file);

}  // namespace pt2c
