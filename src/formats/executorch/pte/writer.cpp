#include "formats/executorch/pte/writer.h"

#include <fmt/core.h>

#include <cstring>
#include <set>

#include "base/checked.h"
#include "base/file_pair.h"
#include "formats/executorch/pte/encoder.h"
#include "formats/flat_tables.h"
#include "ir/file_plan.h"
#include "ir/fingerprint.h"

namespace pt2c::pte {
namespace {

constexpr uint64_t kSegmentAlignment = 128;
/// The root's offset and the file identifier, after which a header is inserted.
constexpr size_t kPrefixBytes = 8;
constexpr uint32_t kProgramHeaderBytes = 32;
constexpr uint32_t kDataHeaderBytes = 40;
/// The header is padded, so that the FlatBuffer keeps its alignment.
constexpr uint32_t kPaddedDataHeaderBytes = 48;

FilePlan file_of(std::string flatbuffer, const std::string& header, FilePlan segments) {
  uint32_t root = 0;
  std::memcpy(&root, flatbuffer.data(), sizeof root);
  flatbuffer.replace(0, sizeof root, little_endian(root + static_cast<uint32_t>(header.size())));
  FilePlan file;
  file.append(flatbuffer.insert(kPrefixBytes, header));
  file.align(kSegmentAlignment);
  file.append(std::move(segments));
  return file;
}

/// The part of a file after its FlatBuffer.
struct Segments {
  FilePlan data;
  std::vector<Segment> list;
  std::vector<NamedSegment> named;
  std::set<std::string> keys;
  /// By the index of a constant of the method.
  std::unordered_map<size_t, size_t> of_constant;

  /// Adds a segment with what `fill` appends to `data`.
  template <typename Fill>
  void add(uint64_t alignment, Fill fill) {
    data.align(alignment);
    const uint64_t start = data.size();
    fill();
    list.push_back({start, data.size() - start});
  }

  /// A new segment that has just this constant, and what a delegate may read beyond it.
  size_t add(const Constant& constant) {
    add(constant.byte_size() < kSegmentAlignment ? kTensorAlignment : kSegmentAlignment, [&] {
      data.append(constant);
      data.append(std::string(kBytesReadPastEnd, '\0'));
    });
    return list.size() - 1;
  }

  size_t of(size_t index, const Constant& constant) {
    const auto [stored, is_new] = of_constant.try_emplace(index);
    if (is_new) stored->second = add(constant);
    return stored->second;
  }
};

/// It tells the contents apart, so that the runtime refuses a program that has other weights.
std::string external_key(const TensorValue& tensor, size_t index, const NamedConstant& weight) {
  const uint64_t shape = crc32_of(std::as_bytes(std::span(tensor.sizes)));
  const uint64_t tag = hash_combine(fingerprint(weight.constant, hash_combine(index, 1)), shape);
  return fmt::format("{}@{:016x}", weight.name, tag);
}

FilePlan data_file(Segments segments) {
  const std::string flatbuffer = encode_named_data(segments.named, segments.list);
  const uint64_t start = kPaddedDataHeaderBytes;
  const uint64_t size = flatbuffer.size();
  std::string header =
      "FH01" + little_endian(kDataHeaderBytes, start, size,
                             align_up(start + size, kSegmentAlignment), segments.data.size());
  header.resize(kPaddedDataHeaderBytes);
  return file_of(flatbuffer, header, std::move(segments.data));
}

/// Places the constants that kernels read: in the first segment, or else in `external`.
void place_tensors(const Method& method, const ConstantPool& pool, Segments& own,
                   Segments* external, DataLayout& layout) {
  const std::vector<NamedConstant>& constants = pool.constants();
  layout.constant_indices.resize(constants.size());
  for (const Value& value : method.values) {
    const auto* tensor = std::get_if<TensorValue>(&value);
    if (tensor == nullptr || tensor->buffer || !tensor->data) continue;
    const size_t index = *tensor->data;
    const Constant& constant = constants[index].constant;
    if (external != nullptr && constant.storage->is_from_archive()) {
      const std::string& key = layout.keys[tensor] = external_key(*tensor, index, constants[index]);
      if (external->keys.insert(key).second)
        external->named.push_back({key, external->of(index, constant), tensor});
    } else if (layout.constant_indices[index] == 0) {
      layout.constant_indices[index] = static_cast<uint32_t>(layout.constant_offsets.size());
      own.data.align(kTensorAlignment);
      layout.constant_offsets.push_back(own.data.append(constant));
    }
  }
}

/// A constant that a kernel reads too is not stored again: its segment lies within the first.
void place_delegates(const Bundle& bundle, Segments& own, Segments* external, DataLayout& layout) {
  layout.first_payload = own.list.size();
  for (const PlannedMethod& each : bundle.methods) {
    for (const Delegate& delegate : each.method.delegates)
      own.add(kTensorAlignment, [&] { own.data.append(delegate.payload); });
  }
  for (const auto& [key, index, is_apart] : bundle.pools.constants.keys()) {
    const Constant& constant = bundle.pools.constants.constants()[index].constant;
    const uint32_t shared = layout.constant_indices[index];
    if (shared != 0 && own.of_constant.try_emplace(index, own.list.size()).second)
      own.list.push_back({layout.constant_offsets[shared], constant.byte_size()});
    Segments& file = external != nullptr && constant.storage->is_from_archive() ? *external : own;
    file.named.push_back({key, is_apart ? file.add(constant) : file.of(index, constant)});
  }
}

/// Moves the archive's weights to `external`, if that is given.
FilePlan program_file(const Bundle& bundle, Segments* external) {
  DataLayout layout;
  Segments own;
  own.add(1, [&] {
    for (const PlannedMethod& each : bundle.methods)
      place_tensors(each.method, bundle.pools.constants, own, external, layout);
    if (own.data.size() > 0) own.data.append(std::string(kBytesReadPastEnd, '\0'));
  });
  if (const std::vector<NamedConstant>& state = bundle.pools.initial_state.constants();
      !state.empty()) {
    own.add(kSegmentAlignment, [&] {
      const uint64_t start = own.data.size();
      for (const NamedConstant& each : state)
        layout.state_offsets.push_back(own.data.append(each.constant) - start);
    });
  }
  place_delegates(bundle, own, external, layout);
  layout.segments = std::move(own.list);
  layout.named = std::move(own.named);

  const std::string flatbuffer = encode_program(bundle, layout);
  const uint64_t size = flatbuffer.size() + kProgramHeaderBytes;
  const std::string header =
      "eh00" +
      little_endian(kProgramHeaderBytes, size, align_up(size, kSegmentAlignment), own.data.size());
  return file_of(flatbuffer, header, std::move(own.data));
}

/// Neither file replaces an older one until both are written.
void write_both(const FilePlan& program, const std::string& path, const FilePlan& data) {
  OutputFile data_output(data_path(path), data.size());
  OutputFile program_output(path, program.size());
  data.fill(data_output);
  program.fill(program_output);
  const CommitGuard guard(path);
  commit_pair(program_output, data_output);
}

}  // namespace

std::string data_path(const std::string& path) { return path.substr(0, path.rfind('.')) + ".ptd"; }

std::vector<WrittenFile> write_program(const Bundle& bundle, const std::string& path,
                                       WeightStorage weights) {
  if (weights != WeightStorage::External) {
    const FilePlan program = program_file(bundle, nullptr);
    program.write(path);
    return {{path, program.size()}};
  }
  Segments external;
  const FilePlan program = program_file(bundle, &external);
  const FilePlan data = data_file(std::move(external));
  write_both(program, path, data);
  return {{path, program.size()}, {data_path(path), data.size()}};
}

}  // namespace pt2c::pte
