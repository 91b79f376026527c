#pragma once

// What `check`, `explain` and `partition` share for NPUs and delegates.

#include "formats/registry.h"
#include "pt2c/partition.h"

namespace pt2c {

/// A warning for each operator that would stay on the CPU; an error if all would.
std::vector<Finding> npu_findings(const Program& program, const npu::Npu& npu);
/// A warning for each operator that would stay outside; or the errors that keep it from converting.
std::vector<Finding> device_findings(const Program& program, const Format& format,
                                     const Device& device, const ConvertOptions& options,
                                     std::vector<Attempt>* attempts);
PartitionResult device_partition(const Program& program, const Format& format, const Device& device,
                                 const PartitionOptions& options);

/// The name of the device that `options` select, if `target` is a format's; else `target`.
std::string with_device(const std::string& target, const ConvertOptions& options);

/// A node that stays on the CPU.
struct Holdback {
  const Origin* origin = nullptr;
  std::string message;
  std::string_view help;
  int64_t macs = 0;
};

/// A warning for each. The causes that hold back the most work come first.
std::vector<Finding> holdback_findings(const std::vector<Holdback>& holdbacks, int64_t total_macs);

/// Such as `3 of 4 operators (75.0%)`. Only all of them make 100%.
std::string share_text(uint64_t part, uint64_t whole, std::string_view noun);

/// Throws an Error if no node has one of the names.
Origins origins_named(const Graph& graph, const std::vector<std::string>& names);

}  // namespace pt2c
