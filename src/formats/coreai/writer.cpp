#include "formats/coreai/writer.h"

#include "base/json_writer.h"
#include "base/output_folder.h"
#include "base/sha256.h"
#include "formats/coreai/encoder.h"
#include "pt2c/version.h"

namespace pt2c::coreai {
namespace {

/// It has no date, so that the same archive gives the same bytes.
std::string metadata(const Marks& marks) {
  JsonWriter json;
  json.begin_object().key("assetVersion").string("2.0");
  json.key("producer").string("pt2c " + std::string(version()));
  json.key("creatorDefinedMetadata").begin_object();
  for (const auto& [key, value] : marks) json.key(key).string(value);
  return json.end_object().end_object().finish();
}

}  // namespace

std::vector<WrittenFile> write_model(std::span<const NamedProgram> functions, const Marks& marks,
                                     const std::string& path) {
  OutputFolder folder(path, {"main.mlirb", "main.hash", "metadata.json"});
  const FilePlan bytecode = encode(functions);
  Sha256 hash;
  bytecode.fill(folder.add("main.mlirb", bytecode.size()), [&](Bytes bytes) { hash.add(bytes); });
  uint64_t size = bytecode.size();
  const auto add = [&](const std::string& name, const std::string& text) {
    FilePlan file;
    file.append(text);
    file.fill(folder.add(name, file.size()));
    size += file.size();
  };
  add("main.hash", hash.finish());
  add("metadata.json", metadata(marks));
  folder.commit();
  return {{path, size}};
}

}  // namespace pt2c::coreai
