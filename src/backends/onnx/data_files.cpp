#include "backends/onnx/data_files.h"

#include <fmt/core.h>

#include <filesystem>
#include <protozero/pbf_message.hpp>
#include <set>

#include "backends/onnx/proto.h"
#include "base/text.h"
#include "pt2c/error.h"

namespace pt2c::onnx {
namespace {

namespace fs = std::filesystem;

fs::path folder_of(const std::string& output) {
  const fs::path folder = fs::path(output).parent_path();
  return folder.empty() ? "." : folder;
}

template <typename Field, typename Visit>
void for_each_field(protozero::data_view bytes, Field field, Visit visit) {
  protozero::pbf_message<Field> message(bytes);
  while (message.next(field, protozero::pbf_wire_type::length_delimited)) visit(message.get_view());
}

std::set<std::string> external_values(std::string_view model) {
  std::set<std::string> values;
  for_each_field({model.data(), model.size()}, proto::Model::Graph, [&](auto graph) {
    for_each_field(graph, proto::Graph::Initializer, [&](auto tensor) {
      for_each_field(tensor, proto::Tensor::ExternalData, [&](auto entry) {
        for_each_field(entry, proto::Entry::Value,
                       [&](auto value) { values.insert(value.to_string()); });
      });
    });
  });
  return values;
}

bool is_data_name(std::string_view name, const std::string& output) {
  const std::string prefix = fs::path(output).filename().string() + ".";
  return name.starts_with(prefix) && name.substr(prefix.size()).ends_with(".data") &&
         !contains(name, "/");
}

bool has_data_neighbour(const std::string& output) {
  std::error_code unreadable;
  for (fs::directory_iterator at(folder_of(output), unreadable), end; at != end;
       at.increment(unreadable)) {
    if (is_data_name(at->path().filename().string(), output)) return true;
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
  if (archive == nullptr || !archive->is_mapped()) throw reject("the archive to be a plain file");
  std::error_code failure;
  if (fs::is_symlink(archive->path(), failure) ||
      fs::hard_link_count(archive->path(), failure) > 1) {
    throw reject("the archive to be a plain file, and no link");
  }
  const fs::path folder = fs::canonical(folder_of(output), failure);
  if (failure) throw Error(fmt::format("cannot write {}: {}", output, failure.message()));
  const fs::path relative = fs::canonical(archive->path(), failure).lexically_relative(folder);
  if (relative.empty() || *relative.begin() == "..")
    throw reject("the archive to be in or below the output's folder");
  return relative.generic_string();
}

std::string data_path(const std::string& output, uint64_t tag) {
  return fmt::format("{}.{:016x}.data", output, tag);
}

std::vector<std::string> own_data_paths(const std::string& output) {
  std::vector<std::string> paths;
  std::error_code missing;
  if (!fs::is_regular_file(output, missing) || !has_data_neighbour(output)) return paths;
  try {
    const InputFile model(output);
    for (const std::string& name : external_values(as_text(model.bytes()))) {
      if (!is_data_name(name, output)) continue;
      const std::string path = (fs::path(output).parent_path() / name).string();
      // A linked archive may have any name.
      if (!as_text(InputFile(path).bytes()).starts_with("PK\x03\x04")) paths.push_back(path);
    }
  } catch (const protozero::exception&) {
    // What is no ONNX model owns no data file.
  } catch (const Error&) {
    // Nor is a file that cannot be read removed.
  }
  return paths;
}

}  // namespace pt2c::onnx
