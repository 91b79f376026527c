#pragma once

#include "archive/entries.h"

namespace pt2c {

/// The plain files of an archive that was unpacked into the folder `path`. They have no checksums.
/// Reading one throws an Error if it is a symbolic link that leads out of the folder.
Entries folder_entries(const std::string& path);

}  // namespace pt2c
