#include "formats/onnx/data_files.h"

#include <fmt/core.h>

#include <filesystem>
#include <protozero/types.hpp>
#include <protozero/varint.hpp>
#include <set>

#include "base/platform/platform.h"
#include "base/read_window.h"
#include "base/text.h"
#include "formats/onnx/proto.h"
#include "pt2c/error.h"

namespace pt2c::onnx {
namespace {

namespace fs = std::filesystem;
using platform::path_of;

/// Visits each `field` of `message` and reads none of the others, which may hold 2 GB of weights.
template <typename Field, typename Visit>
void for_each_field(ReadWindow& file, ByteRange message, Field field, Visit visit) {
  uint64_t at = message.offset;
  const auto number = [&] {
    const uint64_t most = std::min<uint64_t>(protozero::max_varint_length, message.end() - at);
    const std::string_view bytes = as_text(file.at({at, most}));
    const char* next = bytes.data();
    const uint64_t value = protozero::decode_varint(&next, next + bytes.size());
    at += static_cast<uint64_t>(next - bytes.data());
    return value;
  };
  while (at < message.end()) {
    const uint64_t key = number();
    const uint64_t value = number();
    // The messages that are walked have no field of a fixed width.
    if (protozero::pbf_wire_type(key & 7) == protozero::pbf_wire_type::varint) continue;
    if (value > message.end() - at) throw protozero::end_of_buffer_exception();
    if (key >> 3 == static_cast<uint64_t>(field)) visit(ByteRange{at, value});
    at += value;
  }
}

std::set<std::string> external_values(const InputFile& model) {
  constexpr size_t kBytesAtOnce = size_t{16} << 10;
  ReadWindow file(model, kBytesAtOnce);
  std::set<std::string> values;
  for_each_field(file, {0, model.size()}, proto::Model::Graph, [&](ByteRange graph) {
    for_each_field(file, graph, proto::Graph::Initializer, [&](ByteRange tensor) {
      for_each_field(file, tensor, proto::Tensor::ExternalData, [&](ByteRange entry) {
        for_each_field(file, entry, proto::Entry::Value,
                       [&](ByteRange value) { values.emplace(as_text(file.at(value))); });
      });
    });
  });
  return values;
}

bool is_data_name(std::string_view name, const std::string& output) {
  const std::string prefix = std::string(file_name(output)) + ".";
  return name.starts_with(prefix) && name.substr(prefix.size()).ends_with(".data") &&
         file_name(name) == name;
}

bool has_data_neighbour(const std::string& output) {
  std::error_code unreadable;
  for (fs::directory_iterator at(path_of(folder_of(output)), unreadable), end; at != end;
       at.increment(unreadable)) {
    if (is_data_name(platform::text_of(at->path().filename()), output)) return true;
  }
  return false;
}

}  // namespace

std::string link_location(const InputFile* archive, const std::string& output) {
  const auto reject = [](std::string_view why) {
    return Error(
        fmt::format("--weights link needs {}", why),
        "ONNX loads nothing else; move the archive beside the output, or use --weights external");
  };
  if (archive == nullptr || !archive->is_plain_file())
    throw reject("the archive to be a plain file");
  archive->require_still_at_path();
  std::error_code failure;
  const fs::path source = path_of(archive->path());
  if (fs::is_symlink(source, failure) || fs::hard_link_count(source, failure) > 1) {
    throw reject("the archive to be a plain file, and no link");
  }
  const fs::path folder = fs::canonical(path_of(folder_of(output)), failure);
  if (failure) throw Error(fmt::format("cannot write {}: {}", output, failure.message()));
  const fs::path relative = fs::canonical(source, failure).lexically_relative(folder);
  if (relative.empty() || *relative.begin() == "..")
    throw reject("the archive to be in or below the output's folder");
  const std::u8string location = relative.generic_u8string();
  return {location.begin(), location.end()};
}

std::string data_path(const std::string& output, uint64_t tag) {
  return fmt::format("{}.{:016x}.data", output, tag);
}

std::vector<std::string> own_data_paths(const std::string& output) {
  std::vector<std::string> paths;
  std::error_code missing;
  if (!fs::is_regular_file(path_of(output), missing) || !has_data_neighbour(output)) return paths;
  try {
    const InputFile model(output);
    for (const std::string& name : external_values(model)) {
      if (!is_data_name(name, output)) continue;
      const std::string path = output.substr(0, output.size() - file_name(output).size()) + name;
      // A linked archive may have any name.
      if (InputFile(path).text({0, 4}) != "PK\x03\x04") paths.push_back(path);
    }
  } catch (const protozero::exception&) {
    // What is no ONNX model owns no data file.
  } catch (const Error&) {
    // Nor is a file that cannot be read removed.
  }
  return paths;
}

}  // namespace pt2c::onnx
