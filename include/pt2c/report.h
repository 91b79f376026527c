#pragma once

#include <string>
#include <vector>

#include "pt2c/check.h"
#include "pt2c/partition.h"

namespace pt2c {

struct ReportOptions {
  std::string title = "model";
  /// The page opens on the first. If empty: `report_targets()`.
  std::vector<std::string> targets = {};
  CheckOptions check = {};
  PartitionOptions partition = {};
};

/// The targets of `check` and of `partition`, those that a model runs on first.
std::vector<std::string> report_targets();

/// One HTML page that needs no other file and no network. It holds the model's names, types and
/// source lines, and no weight's values. Throws an Error where `check` or `partition` would.
std::string report(const Model& model, const ReportOptions& options = {});

}  // namespace pt2c
