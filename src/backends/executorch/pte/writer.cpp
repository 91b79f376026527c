#include "backends/executorch/pte/writer.h"

#include <fmt/core.h>

#include <cstring>
#include <set>

#include "backends/executorch/pte/encoder.h"
#include "base/checked.h"
#include "base/file_pair.h"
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

template <typename... T>
std::string little_endian(T... numbers) {
  std::string bytes;
  (bytes.append(reinterpret_cast<const char*>(&numbers), sizeof numbers), ...);
  return bytes;
}

FilePlan assemble(std::string flatbuffer, const std::string& header, FilePlan segments) {
  uint32_t root = 0;
  std::memcpy(&root, flatbuffer.data(), sizeof root);
  flatbuffer.replace(0, sizeof root, little_endian(root + static_cast<uint32_t>(header.size())));
  FilePlan file;
  file.append(flatbuffer.insert(kPrefixBytes, header));
  file.align(kSegmentAlignment);
  file.append(std::move(segments));
  return file;
}

/// The weights that go to the .ptd, each in a segment of its own.
class ExternalData {
 public:
  /// Returns the key of `tensor`. Keys tell the contents apart, so that the runtime refuses a
  /// program that is paired with other weights.
  std::string add(const TensorValue& tensor, size_t index, const NamedConstant& weight) {
    const auto [stored, is_new] = segment_of_.try_emplace(index, segments_.size());
    if (is_new) {
      data_.align(kSegmentAlignment);
      segments_.push_back({data_.append(weight.constant), weight.constant.byte_size()});
    }
    const uint64_t shape = crc32_of(std::as_bytes(std::span(tensor.sizes)));
    const uint64_t tag = hash_combine(fingerprint(weight.constant, hash_combine(index, 1)), shape);
    std::string key = fmt::format("{}@{:016x}", weight.name, tag);
    if (keys_.insert(key).second) tensors_.push_back({key, &tensor, stored->second});
    return key;
  }

  FilePlan file() && {
    const std::string flatbuffer = encode_named_data(tensors_, segments_);
    const uint64_t start = kPaddedDataHeaderBytes;
    const uint64_t size = flatbuffer.size();
    std::string header =
        "FH01" + little_endian(kDataHeaderBytes, start, size,
                               align_up(start + size, kSegmentAlignment), data_.size());
    header.resize(kPaddedDataHeaderBytes);
    return assemble(flatbuffer, header, std::move(data_));
  }

 private:
  FilePlan data_;
  std::vector<Segment> segments_;
  std::vector<NamedTensor> tensors_;
  std::unordered_map<size_t, size_t> segment_of_;
  std::set<std::string> keys_;
};

/// Moves the archive's weights to `external`, if that is given.
FilePlan program_file(const Compiled& compiled, ExternalData* external) {
  const Method& method = compiled.method;
  DataLayout layout;
  FilePlan data;
  for (const auto& [name, constant] : method.constants) {
    const bool is_inside = external == nullptr || !constant.storage->is_from_archive();
    layout.constant_indices.push_back(
        is_inside ? static_cast<uint32_t>(layout.constant_offsets.size()) : 0);
    if (!is_inside) continue;
    data.align(kTensorAlignment);
    layout.constant_offsets.push_back(data.append(constant));
  }
  layout.segments.push_back({0, data.size()});
  if (!method.initial_state.empty()) {
    data.align(kSegmentAlignment);
    const uint64_t start = data.size();
    for (const Constant& constant : method.initial_state)
      layout.state_offsets.push_back(data.append(constant) - start);
    layout.segments.push_back({start, data.size() - start});
  }
  for (const Value& value : method.values) {
    const auto* tensor = std::get_if<TensorValue>(&value);
    std::string& key = layout.keys.emplace_back();
    if (external == nullptr || tensor == nullptr || tensor->buffer || !tensor->data) continue;
    if (const size_t index = *tensor->data; layout.constant_indices[index] == 0)
      key = external->add(*tensor, index, method.constants[index]);
  }

  const std::string flatbuffer = encode_program(method, compiled.memory, layout);
  const uint64_t size = flatbuffer.size() + kProgramHeaderBytes;
  const std::string header = "eh00" + little_endian(kProgramHeaderBytes, size,
                                                    align_up(size, kSegmentAlignment), data.size());
  return assemble(flatbuffer, header, std::move(data));
}

/// Neither file replaces an older one until both are written.
void write_both(const FilePlan& program, const std::string& path, const FilePlan& data) {
  OutputFile data_output(data_path(path), data.size());
  OutputFile program_output(path, program.size());
  data.fill(data_output);
  program.fill(program_output);
  commit_pair(program_output, data_output);
}

}  // namespace

std::string data_path(const std::string& path) { return path.substr(0, path.rfind('.')) + ".ptd"; }

std::vector<WrittenFile> write_program(const Compiled& compiled, const std::string& path,
                                       WeightStorage weights) {
  if (weights != WeightStorage::External) {
    const FilePlan program = program_file(compiled, nullptr);
    program.write(path);
    return {{path, program.size()}};
  }
  ExternalData external;
  const FilePlan program = program_file(compiled, &external);
  const FilePlan data = std::move(external).file();
  write_both(program, path, data);
  return {{path, program.size()}, {data_path(path), data.size()}};
}

}  // namespace pt2c::pte
