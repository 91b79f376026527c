#include "pt2/importer.h"

#include <fmt/core.h>

#include <cstring>
#include <map>

#include "archive/folder.h"
#include "archive/zip.h"
#include "pt2/foreign.h"
#include "pt2/graph_importer.h"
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
  const std::string_view text = as_text(graph_json.unchecked_bytes());
  uint64_t count = 0;
  for (const char* at = text.data();; at += kKey.size()) {
    at = static_cast<const char*>(memmem(at, text.end() - at, kKey.data(), kKey.size()));
    if (at == nullptr) return;
    kSavedNodeLimit.enforce(++count);
  }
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

/// Reads how the graph's inputs and outputs meet the user and the weights.
class SignatureImporter {
 public:
  SignatureImporter(Program& program, const Weights& weights)
      : program_(program), weights_(weights) {}

  void read_inputs(const Json& specs, const Args& inputs) {
    check_count("inputs", specs, inputs.size());
    specs.for_each([&](const Json& spec) {
      const size_t at = program_.inputs.size();
      if (at < inputs.size()) program_.inputs.push_back(input(spec, inputs[at]));
    });
  }

  void read_outputs(const Json& specs) {
    const Args& outputs = program_.graph.main().outputs;
    check_count("outputs", specs, outputs.size());
    for (size_t i = 0; i < program_.inputs.size(); ++i) {
      const Input& input = program_.inputs[i];
      if (input.value.value()) mutable_inputs_.try_emplace({input.name, input.is_weight()}, i);
    }
    specs.for_each([&](const Json& spec) {
      const size_t at = program_.outputs.size();
      if (at < outputs.size()) program_.outputs.push_back(output(spec, outputs[at]));
    });
    program_.outputs.resize(outputs.size());
  }

 private:
  void report(std::string message, Code code = kBadSignature) {
    if (is_out_of_step_) return;
    program_.defects.push_back({code, std::move(message), nullptr, {}, help_for_defect(code)});
  }

  std::string_view keep(const Json& text) { return program_.graph.context().keep(text.string()); }

  std::string_view name_of(const Arg& arg) const {
    return arg.value() ? program_.graph[arg.value()].name : "";
  }

  void check_count(std::string_view what, const Json& specs, size_t actual) {
    size_t declared = 0;
    specs.for_each([&](const Json&) { ++declared; });
    if (declared == actual) return;
    report(fmt::format("the signature lists {} {}, but the graph has {}", declared, what, actual));
    is_out_of_step_ = true;
  }

  void check_name(const Json& spec, const Arg& actual) {
    std::optional<Json> tensor = spec.find("arg");
    if (tensor && !tensor->find("name")) tensor = tensor->find("as_tensor");
    if (!tensor || (*tensor)["name"].string() == name_of(actual)) return;
    report(fmt::format("the signature names `{}` where the graph has `{}`",
                       (*tensor)["name"].string(), name_of(actual)));
  }

  Input input(const Json& json, const Arg& arg) {
    const auto [kind, spec] = json.alternative();
    if (kind == "constant_input") return {Input::Role::Frozen, keep(spec["name"]), arg};
    if (kind == "custom_obj" || kind == "token") return {Input::Role::Frozen, "", arg};
    check_name(spec, arg);
    if (kind == "parameter") return weight(Input::Role::Parameter, spec["parameter_name"], arg);
    if (kind == "buffer") return weight(Input::Role::Buffer, spec["buffer_name"], arg);
    if (kind == "tensor_constant")
      return weight(Input::Role::Constant, spec["tensor_constant_name"], arg);
    if (kind != "user_input")
      report(fmt::format("inputs of kind `{}` are not supported", kind), kUnsupportedValue);
    if (!arg.value()) return {Input::Role::Frozen, "", arg};
    program_.graph.main().inputs.push_back(arg.value());
    return {Input::Role::User, name_of(arg), arg};
  }

  Input weight(Input::Role role, const Json& json, const Arg& arg) {
    const std::string_view name = keep(json);
    const auto stored = weights_.find(name);
    if (stored == weights_.end() || !arg.value()) {
      report(fmt::format("the weight {} is in the signature, but not in the archive", name));
      return {role, name, arg};
    }
    // The graph's importer has reported a missing type.
    if (program_.graph[arg.value()].layout == nullptr && !program_.defects.empty()) {
      return {role, name, arg};
    }
    const Type& recorded = program_.graph.type_of(arg.value());
    if (const Type actual{stored->second.dtype, to_shape(stored->second.sizes)};
        actual != recorded) {
      report(fmt::format("the weight {} is stored as {}, but the graph takes {}", name,
                         to_string(actual), to_string(recorded)));
    } else {
      program_.graph.set_constant(arg.value(), stored->second);
    }
    return {role, name, arg};
  }

  Output output(const Json& json, const Arg& arg) {
    const auto [kind, spec] = json.alternative();
    check_name(spec, arg);
    Output read{arg.value() ? name_of(arg) : "output"};
    if (kind == "buffer_mutation") read.updates = input_named(spec["buffer_name"], true);
    if (kind == "parameter_mutation") read.updates = input_named(spec["parameter_name"], true);
    if (kind == "user_input_mutation") read.updates = input_named(spec["user_input_name"], false);
    if (kind == "token") report("operators with side effects are not supported", kUnsupportedValue);
    return read;
  }

  std::optional<size_t> input_named(const Json& name, bool is_weight) {
    const auto found = mutable_inputs_.find({name.string(), is_weight});
    if (found != mutable_inputs_.end()) return found->second;
    report(fmt::format("the signature mutates `{}`, which is no input", name.string()));
    return std::nullopt;
  }

  Program& program_;
  const Weights& weights_;
  /// Their positions, by name and by whether they are weights.
  std::map<std::pair<std::string_view, bool>, size_t> mutable_inputs_;
  /// Once the signature and the graph differ in length, every other difference follows from that.
  bool is_out_of_step_ = false;
};

void read_description(const Json& root, Program& program) {
  program.torch_version = root.string_or_empty("torch_version");
  program.dialect = root.string_or_empty("dialect");
  if (const std::optional<Json> verifiers = root.find("verifiers")) {
    verifiers->for_each([&](const Json& verifier) { program.dialect = verifier.string(); });
  }
  root["graph_module"]["module_call_graph"].for_each([&](const Json& entry) {
    const std::optional<Json> signature = entry.find("signature");
    if (!signature || !entry["fqn"].string().empty()) return;
    program.input_structure = signature->string_or_empty("in_spec");
    program.output_structure = signature->string_or_empty("out_spec");
  });
}

}  // namespace

Program import_program(const std::shared_ptr<const InputFile>& file, std::string_view name) {
  if (!starts_like_zip(file->bytes())) reject_foreign_file(*file);
  Entries entries = zip_entries(file, file->bytes());
  Program program = import_package(open_package(entries, file->path(), name));
  program.archive = file;
  return program;
}

Program import_folder(const std::string& path, std::string_view name) {
  Entries entries = folder_entries(path);
  return import_package(open_package(entries, path, name));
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
