#pragma once

#include "base/output_file.h"

namespace pt2c {

/// Commits a model and its data file, which are in one folder. At every moment, the two names lead
/// to both older files or to both new ones, if the file system has links. The caller holds a
/// CommitGuard.
void commit_pair(OutputFile& model, OutputFile& data);

}  // namespace pt2c
