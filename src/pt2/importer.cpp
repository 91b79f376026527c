#include "pt2/importer.h"

#include <fmt/core.h>

#include <algorithm>

#include "archive/folder.h"
#include "archive/zip.h"
#include "pt2/foreign.h"
#include "pt2/graph_importer.h"
#include "pt2/output_names.h"
#include "pt2/signature_importer.h"
#include "pt2/subclasses.h"
#include "pt2c/error.h"

namespace pt2c {
namespace {

constexpr int64_t kSchemaMajor = 8;
/// ExecuTorch saves Edge programs with its own fork of the schema.
constexpr int64_t kEdgeSchemaMajor = 5;

void check_version(const Json& version) {
  const int64_t major = version["major"].integer();
  if (major == kSchemaMajor || major == kEdgeSchemaMajor) return;
  throw Error(fmt::format("the archive has export schema {}.{}, and pt2c reads schema {}", major,
                          version["minor"].integer(), kSchemaMajor),
              major > kSchemaMajor ? "use a newer pt2c" : "export it with PyTorch 2.6 or later");
}

/// Parsing takes several times the text's memory, so a text that is long enough to hold too many
/// nodes has them counted first, by a key that each has.
void limit_nodes_before_parsing(const Storage& graph_json) {
  constexpr std::string_view kShortestNode =
      R"({"target":"","inputs":[],"outputs":[],"metadata":{}})";
  constexpr std::string_view kKey = R"("target":)";
  if (graph_json.size() / kShortestNode.size() <= kSavedNodeLimit.most) return;
  uint64_t count = 0;
  std::string text;
  graph_json.stream({0, graph_json.size()}, [&](Bytes chunk) {
    text += as_text(chunk);
    for (size_t at = text.find(kKey); at != std::string::npos; at = text.find(kKey, at + 1))
      kSavedNodeLimit.enforce(++count);
    text.erase(0, text.size() - std::min(text.size(), kKey.size() - 1));  // A key may straddle.
  });
}

void declare_symbols(const Json& constraints, DimPool& pool) {
  constraints.for_each_member([&](std::string_view name, const Json& range) {
    const auto bound = [&](std::string_view key, int64_t otherwise) {
      const std::optional<Json> value = range.find(key);
      return value && value->is_integer() ? std::max(value->integer(), -INT64_MAX) : otherwise;
    };
    Interval interval{bound("min_val", -Interval::kUnbounded),
                      bound("max_val", Interval::kUnbounded)};
    // Export traces every size as 2 or more, and then lets the program run with less.
    if (interval.min == 2 && name.starts_with('s')) interval.min = 1;
    if (interval.min > interval.max) {
      throw Error(fmt::format("the archive is malformed: the range of {} is empty", name));
    }
    // A derived dimension, such as 2*s0, has an entry too.
    if (name.find_first_of(" +*(/") == std::string_view::npos) pool.symbol(name, interval);
  });
}

void read_description(const Json& root, Program& program) {
  program.torch_version = root.string_or_empty("torch_version");
  program.dialect = root.string_or_empty("dialect");
  if (const std::optional<Json> verifiers = root.find("verifiers")) {
    verifiers->for_each([&](const Json& verifier) { program.dialect = verifier.string(); });
  }
  if (const std::optional<Json> guards = root.find("guards_code"))
    guards->for_each([&](const Json& guard) { program.guards.emplace_back(guard.string()); });
  root["graph_module"]["module_call_graph"].for_each([&](const Json& entry) {
    const std::optional<Json> signature = entry.find("signature");
    if (!signature || !entry["fqn"].string().empty()) return;
    program.input_structure = signature->string_or_empty("in_spec");
    program.output_structure = signature->string_or_empty("out_spec");
  });
}

Program import_entries(Entries given, std::string_view path, std::string_view name,
                       const AbsentWeights& absent) {
  const auto entries = std::make_shared<Entries>(std::move(given));
  const Package package = open_package(*entries, path, name, absent);
  Program program = import_package(package);
  if (!entries->contains(package.example)) return program;
  program.read_example = [entries, entry = package.example] {
    return read_pickled_leaves(*entries->read(entry));
  };
  return program;
}

}  // namespace

Program import_program(const std::shared_ptr<const InputFile>& file, std::string_view name,
                       const AbsentWeights& absent) {
  if (!starts_like_zip(*file)) reject_foreign_file(*file);
  Program program = import_entries(zip_entries(file), file->path(), name, absent);
  program.archive = file;
  return program;
}

Program import_folder(const std::string& path, std::string_view name, const AbsentWeights& absent) {
  return import_entries(folder_entries(path), path, name, absent);
}

Program import_package(const Package& package) {
  limit_nodes_before_parsing(*package.graph_json);
  const JsonDocument document(*package.graph_json);
  const Json root = document.root();
  check_version(root["schema_version"]);
  const Weights weights = package.read_weights ? package.read_weights() : Weights();

  Program program{Graph(std::make_shared<Context>())};
  read_description(root, program);
  declare_symbols(root["range_constraints"], program.graph.context().dims);

  const Json module = root["graph_module"];
  SharedByGraphs shared;
  GraphImporter graph(program, shared, module["graph"], Graph::kMain, 0);
  SignatureImporter signature(program, weights);
  signature.read_inputs(module["signature"]["input_specs"], graph.read_inputs());
  graph.read_nodes_and_outputs();
  signature.read_outputs(module["signature"]["output_specs"]);
  name_outputs_by_keys(program, module);
  unwrap_subclasses(program, weights);
  place_symbols(program);
  // The recorded name is only that of the program's verifier, which may have been switched off.
  if (shared.edge_overloads > 0) {
    program.dialect = shared.aten_overloads > 0 ? "MIXED" : "EDGE";
  } else if (shared.aten_overloads > 0 && program.dialect == "EDGE") {
    program.dialect = "ATEN";
  }
  return program;
}

}  // namespace pt2c
