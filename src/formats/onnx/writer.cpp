#include "formats/onnx/writer.h"

#include <fmt/core.h>

#include <protozero/pbf_builder.hpp>

#include "base/checked.h"
#include "base/file_pair.h"
#include "formats/onnx/data_files.h"
#include "formats/onnx/graph_encoder.h"
#include "formats/onnx/proto.h"
#include "ir/file_plan.h"
#include "ir/fingerprint.h"
#include "pt2c/version.h"

namespace pt2c::onnx {
namespace {

template <typename Field>
using Message = protozero::pbf_builder<Field>;

constexpr uint64_t kLargestMessageBytes = INT32_MAX;
/// Shape inference reads the values of small tensors, and only from the model's own file.
constexpr uint64_t kSmallestExternalBytes = 1024;
constexpr uint64_t kPageBytes = 4096;
constexpr uint64_t kCacheLineBytes = 64;

int ir_version_for(int opset) {
  if (opset <= 14) return 7;
  return opset <= 18 ? 8 : 9 + (opset - 19) / 2;
}

/// The key and length of a field whose `length` bytes are streamed after it.
template <typename Field>
std::string field_start(Field field, uint64_t length) {
  constexpr uint32_t kLengthDelimited = 2;
  std::string bytes;
  protozero::add_varint_to_buffer(&bytes, static_cast<uint32_t>(field) << 3 | kLengthDelimited);
  protozero::add_varint_to_buffer(&bytes, length);
  return bytes;
}

template <typename Field>
void add_entry(Message<Field>& parent, Field field, const std::string& key,
               const std::string& value) {
  Message<proto::Entry> entry(parent, field);
  entry.add_string(proto::Entry::Key, key);
  entry.add_string(proto::Entry::Value, value);
}

std::string model_header(const Program& program, int opset, const EncodedGraph& graph) {
  std::string bytes;
  Message<proto::Model> model(bytes);
  model.add_int64(proto::Model::IrVersion, ir_version_for(opset));
  model.add_string(proto::Model::ProducerName, "pt2c");
  model.add_string(proto::Model::ProducerVersion, std::string(version()));
  const auto import_opset = [&](const std::string& domain, int number) {
    Message<proto::OperatorSet> entry(model, proto::Model::OpsetImport);
    entry.add_string(proto::OperatorSet::Domain, domain);
    entry.add_int64(proto::OperatorSet::Version, number);
  };
  import_opset("", opset);
  for (const std::string& domain : graph.domains) import_opset(domain, 1);
  for (const auto& [key, value] : program.metadata)
    add_entry(model, proto::Model::MetadataProps, key, value);
  for (const Atom* symbol : input_symbols(program)) {
    const bool is_bounded = symbol->range.max != Interval::kUnbounded;
    add_entry(model, proto::Model::MetadataProps, "pt2c.range." + symbol->name,
              fmt::format("[{}, {}]", symbol->range.min,
                          is_bounded ? std::to_string(symbol->range.max) : "null"));
  }
  return bytes;
}

/// Differs between conversions whose data files differ, without reading any weight.
uint64_t tag_of(const EncodedGraph& graph) {
  uint64_t tag = hash_combine(0, crc32_of(as_bytes(graph.bytes)));
  for (const Initializer& each : graph.initializers) tag = fingerprint(each.constant, tag);
  return tag;
}

/// Lays out the model's file, and the data file if it has one.
class Layout {
 public:
  /// `location` names the file that external weights are in.
  Layout(const Program& program, WeightStorage mode, std::string location)
      : program_(program), mode_(mode), location_(std::move(location)) {}

  FilePlan model(const std::string& header, const EncodedGraph& graph) {
    FilePlan body;
    body.append(graph.bytes);
    for (const Initializer& initializer : graph.initializers) add(body, initializer);
    FilePlan file;
    file.append(header + field_start(proto::Model::Graph, body.size()));
    file.append(std::move(body));
    return file;
  }

  const FilePlan& data() const { return data_; }

 private:
  std::optional<uint64_t> place_externally(const Constant& constant) {
    if (mode_ == WeightStorage::Embed || constant.byte_size() < kSmallestExternalBytes)
      return std::nullopt;
    if (mode_ == WeightStorage::External) {
      // Runtimes can then map a large weight instead of reading it.
      data_.align(constant.byte_size() >= 16 * kPageBytes ? kPageBytes : kCacheLineBytes);
      return data_.append(constant);
    }
    if (!constant.is_stored_as_is() || constant.storage->source() != program_.archive)
      return std::nullopt;
    const uint64_t offset = constant.storage->range_in_source().offset + constant.extent().offset;
    return offset % static_cast<uint64_t>(info(constant.dtype).bytes) == 0 ? std::optional(offset)
                                                                           : std::nullopt;
  }

  void add(FilePlan& body, const Initializer& initializer) {
    const Constant& constant = initializer.constant;
    std::string tensor = encode_tensor_header(initializer);
    if (const std::optional<uint64_t> offset = place_externally(constant)) {
      Message<proto::Tensor> message(tensor);
      add_entry(message, proto::Tensor::ExternalData, "location", location_);
      add_entry(message, proto::Tensor::ExternalData, "offset", std::to_string(*offset));
      add_entry(message, proto::Tensor::ExternalData, "length",
                std::to_string(constant.byte_size()));
      message.add_int32(proto::Tensor::DataLocation, proto::kExternalLocation);
      body.append(field_start(proto::Graph::Initializer, tensor.size()) + tensor);
      return;
    }
    tensor += field_start(proto::Tensor::RawData, constant.byte_size());
    body.append(field_start(proto::Graph::Initializer, tensor.size() + constant.byte_size()) +
                tensor);
    body.append(constant);
  }

  const Program& program_;
  WeightStorage mode_;
  std::string location_;
  FilePlan data_;
};

/// The data file comes first and the model last, so a model is never paired with other weights.
std::vector<WrittenFile> write_files(const FilePlan& model, const std::string& path,
                                     const FilePlan& data, const std::string& data_file,
                                     const std::optional<SideFile>& side_file) {
  std::vector<WrittenFile> files{{path, model.size()}};
  std::optional<OutputFile> data_output;
  if (data.size() > 0) {
    data.fill(data_output.emplace(data_file, data.size()));
    files.push_back({data_file, data.size()});
  }
  std::optional<OutputFile> side_output;
  if (side_file) {
    side_output.emplace(side_file->path, side_file->text.size())
        .write(0, as_bytes(side_file->text));
    files.push_back({side_file->path, side_file->text.size()});
  }
  OutputFile model_output(path, model.size());
  model.fill(model_output);

  const CommitGuard guard(path);
  std::vector<std::string> outdated = own_data_paths(path);
  model_output.prepare_commit();
  std::error_code ignored;
  const bool has_new_data = data_output && !exists(platform::path_of(data_file), ignored);
  if (data_output) {
    data_output->commit();
    std::erase_if(outdated,
                  [&](const std::string& each) { return file_name(each) == file_name(data_file); });
  }
  try {
    side_output ? commit_pair(model_output, *side_output) : model_output.commit();
  } catch (...) {
    if (has_new_data) remove(platform::path_of(data_file), ignored);
    throw;
  }
  for (const std::string& each : outdated) remove(platform::path_of(each), ignored);
  return files;
}

}  // namespace

std::vector<WrittenFile> write_model(const Program& program, int opset, const std::string& path,
                                     WeightStorage weights,
                                     const std::optional<SideFile>& side_file) {
  const EncodedGraph graph = encode_graph(program);
  const std::string header = model_header(program, opset, graph);
  WeightStorage mode = weights == WeightStorage::Auto ? WeightStorage::Embed : weights;
  for (;; mode = WeightStorage::External) {
    const std::string data_file =
        mode == WeightStorage::External ? data_path(path, tag_of(graph)) : "";
    Layout layout(program, mode,
                  mode == WeightStorage::Link ? link_location(program.archive.get(), path)
                                              : std::string(file_name(data_file)));
    const FilePlan model = layout.model(header, graph);
    if (model.size() <= kLargestMessageBytes)
      return write_files(model, path, layout.data(), data_file, side_file);
    if (weights == WeightStorage::Auto && mode == WeightStorage::Embed) continue;
    throw Error(fmt::format("{} would hold {} bytes, and an ONNX file holds at most 2 GB", path,
                            model.size()),
                "use --weights external");
  }
}

}  // namespace pt2c::onnx
