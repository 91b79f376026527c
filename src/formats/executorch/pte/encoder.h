#pragma once

// The FlatBuffers at the start of a .pte and a .ptd file.

#include <string>
#include <unordered_map>
#include <vector>

#include "formats/executorch/pte/bundle.h"

namespace pt2c::pte {

/// A part of the file, counted from where its segments start.
struct Segment {
  uint64_t offset = 0;
  uint64_t size = 0;
};

struct NamedSegment {
  std::string key;
  size_t segment = 0;
  /// Null for what a delegate reads.
  const TensorValue* tensor = nullptr;
};

/// Where a bundle's constants and initial state are.
struct DataLayout {
  /// For each constant: its index among `constant_offsets`, or 0 if it is not there.
  std::vector<uint32_t> constant_indices;
  /// The key of each tensor whose constant is in the .ptd.
  std::unordered_map<const TensorValue*, std::string> keys;
  /// Within their segments. The first of each is reserved.
  std::vector<uint64_t> constant_offsets{0};
  std::vector<uint64_t> state_offsets{0};
  /// The kernels' constants, the initial state, each payload, and each constant of the delegates.
  std::vector<Segment> segments;
  size_t first_payload = 0;
  std::vector<NamedSegment> named;
};

std::string encode_program(const Bundle& bundle, const DataLayout& data);
std::string encode_named_data(const std::vector<NamedSegment>& named,
                              const std::vector<Segment>& segments);

}  // namespace pt2c::pte
