// pt2c._native, which python/pt2c wraps. Each call opens a Model of its own, so that threads share
// nothing, and works without the GIL.

#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "api/conversion.h"
#include "api/run.h"
#include "base/text.h"
#include "ir/program.h"
#include "pt2c/interface.h"
#include "pt2c/run.h"
#include "pt2c/version.h"
#include "python/archive.h"
#include "python/records.h"

namespace pt2c::python {
namespace {

namespace nb = nanobind;

using Strings = std::vector<std::string>;
using Names = std::map<std::string, std::string>;
using Sizes = std::map<std::string, int64_t>;

/// The keyword argument of this name, or `otherwise` if it is absent or None.
template <typename T>
T option(const nb::kwargs& options, const char* name, T otherwise = {}) {
  if (!options.contains(name) || options[name].is_none()) return otherwise;
  // A str would pass for a sequence of letters.
  const bool is_misread = std::is_same_v<T, Strings> && nb::isinstance<nb::str>(options[name]);
  T value{};
  if (!is_misread && nb::try_cast(options[name], value)) return value;
  const std::string given = nb::repr(options[name]).c_str();
  throw nb::type_error(
      (std::string(name) + " has the wrong type, or is too large: " + given).c_str());
}

std::string_view view_of(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }

/// Reads the keyword argument of one option into its field.
struct Reader {
  const nb::kwargs& given;
  const char* name;

  template <typename T>
  void operator()(T& field) const {
    field = option<T>(given, name);
  }
  template <typename T>
  void operator()(std::optional<T>& field) const {
    field = option<T>(given, name);
  }
  void operator()(std::optional<uint64_t>& field) const {
    if (!nb::isinstance<nb::str>(given[name])) return void(field = option<uint64_t>(given, name));
    field = parse_bytes(option<std::string>(given, name));
    if (!field) throw Error(std::string(name) + " takes a number of bytes, or a size such as 90MB");
  }
  void operator()(WeightStorage& field) const {
    field = weight_storage_named(option<std::string>(given, name));
  }
  void operator()(std::optional<WeightType>& field) const {
    field = weight_type_named(option<std::string>(given, name));
  }
  void operator()(std::vector<DimensionLimit>& field) const {
    for (const auto& [dimension, largest] : option<Sizes>(given, name))
      field.push_back({dimension, largest});
  }
};

CheckOptions check_options(const nb::kwargs& given) {
  CheckOptions options;
  for (const OptionRow& row : option_table()) {
    if (given.contains(row.keyword) && !given[row.keyword].is_none())
      std::visit([&](auto field) { Reader{given, row.keyword}(options.*field); }, row.field);
  }
  options.levels = {option<Strings>(given, "deny"), option<Strings>(given, "warn"),
                    option<Strings>(given, "ignore")};
  options.strict = option<bool>(given, "strict");
  options.allow = option<Strings>(given, "allow");
  return options;
}

/// A path or else an archive, and the name of its method.
struct Source {
  std::string_view bytes;
  bool is_path;
  std::string name = {};
};

/// Opens the models and gives them to `work`, without the GIL. It is taken again only to look for
/// signals and to tell of progress; an exception from either cancels the work, and is raised.
template <typename Work>
auto with_models(const std::vector<Source>& sources, const nb::kwargs& options, Work work) {
  const auto program = option<std::string>(options, "program");
  const auto checkpoint = option<std::string>(options, "checkpoint");
  const InterfaceChanges changes{
      option<Names>(options, "rename_inputs"), option<Names>(options, "rename_outputs"),
      option<Names>(options, "rename_dims"), option<Sizes>(options, "fix_dims")};
  const auto on_progress = option<nb::object>(options, "progress");
  const ProgressWatch watch([&](const Progress& progress) {
    const nb::gil_scoped_acquire held;
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
    if (on_progress) on_progress(to_python(progress));
    return true;
  });
  const nb::gil_scoped_release released;
  std::vector<NamedModel> models;
  for (const auto& [bytes, is_path, name] : sources) {
    const Model model = is_path ? Model::open(std::string(bytes), program, checkpoint)
                                : Model::from_bytes(std::string(bytes), program, checkpoint);
    models.push_back({name, with_interface(model, changes)});
  }
  return work(models);
}

template <typename Work>
auto with_model(const nb::bytes& source, bool is_path, const nb::kwargs& options, Work work) {
  return with_models({{view_of(source), is_path}}, options,
                     [&](const std::vector<NamedModel>& models) { return work(models[0].model); });
}

nb::object inspect_model(const nb::bytes& source, bool is_path, const nb::kwargs& given) {
  return to_python(
      with_model(source, is_path, given, [](const Model& model) { return model.summary(); }));
}

nb::object check_model(const nb::bytes& source, bool is_path, const std::string& target,
                       const nb::kwargs& given) {
  const CheckOptions options = check_options(given);
  return to_python(with_model(source, is_path, given,
                              [&](const Model& model) { return check(model, target, options); }));
}

nb::object convert_model(const std::vector<std::tuple<nb::bytes, bool, std::string>>& methods,
                         const nb::bytes& output, const nb::kwargs& given) {
  const CheckOptions options = check_options(given);
  const std::string path(view_of(output));
  // A caller may name the format, and then need not give the file its extension.
  const Format& format = format_for_file(option<std::string>(given, "extension", path));
  std::vector<Source> sources;
  for (const auto& [source, is_path, name] : methods)
    sources.push_back({view_of(source), is_path, name});
  return to_python(with_models(sources, given, [&](const std::vector<NamedModel>& models) {
    return convert_with(format, models, path, options);
  }));
}

nb::object partition_model(const nb::bytes& source, bool is_path, const std::string& target,
                           const nb::kwargs& given) {
  const PartitionOptions options{option<Strings>(given, "exclude"), check_options(given)};
  return to_python(with_model(source, is_path, given, [&](const Model& model) {
    return partition(model, target, options);
  }));
}

using Tensor = std::tuple<std::string, std::string, std::vector<int64_t>, nb::bytes>;

/// Without inputs, it takes the archive's example.
std::vector<Tensor> run_model(const nb::bytes& source, bool is_path,
                              const std::optional<std::vector<Tensor>>& inputs,
                              const nb::kwargs& given) {
  std::vector<NamedTensor> tensors;
  for (const auto& [name, dtype, sizes, bytes] : inputs.value_or(std::vector<Tensor>()))
    tensors.push_back({name, dtype, sizes, std::string(view_of(bytes))});
  const RunResult result = with_model(source, is_path, given, [&](const Model& model) {
    return run(model, inputs ? tensors : example_inputs(model));
  });
  if (!result.diagnostics.empty())
    throw Error("the model cannot be run", to_text(result.diagnostics));
  std::vector<Tensor> outputs;
  for (const auto& [name, dtype, sizes, bytes] : for_numpy(result.outputs))
    outputs.emplace_back(name, dtype, sizes, nb::bytes(bytes.data(), bytes.size()));
  return outputs;
}

/// The name, operator and location of the node that computes `value`.
nb::tuple origin_of(const nb::bytes& source, bool is_path, const std::string& value,
                    const nb::kwargs& given) {
  const Model model = with_model(source, is_path, given, [](Model opened) { return opened; });
  const Graph& graph = model.program().graph;
  const Origin* found = nullptr;
  // A region passes on the names of its results, so the last to have one is the innermost.
  graph.for_each_node([&](const Node& node) {
    for (const ValueId result : node.results) {
      if (result && graph[result].name == value) found = node.origin;
    }
  });
  if (found == nullptr) throw Error("no node computes " + value);
  const std::optional<Location> location = found->location();
  return nb::make_tuple(to_python(std::string(found->name)), to_python(std::string(found->op)),
                        location ? to_python(*location) : nb::none());
}

void raise(const char* type, const std::string& message, const std::string& help) {
  const nb::object error = nb::module_::import_("pt2c.errors")
                               .attr(type)(to_python(printable(message)), to_python(help));
  PyErr_SetObject(error.type().ptr(), error.ptr());
}

void translate(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    raise("Error", error.what(), join(split(error.help(), '\n'), "\n", printable));
  } catch (const std::logic_error& error) {
    raise("InternalError", std::string("this is a bug in pt2c: ") + error.what(), "");
  }
}

}  // namespace
}  // namespace pt2c::python

NB_MODULE(_native, module) {
  using namespace pt2c::python;
  nanobind::register_exception_translator(translate);
  module.attr("version") = std::string(pt2c::version());
  module.def("inspect", inspect_model);
  module.def("check", check_model);
  module.def("convert", convert_model);
  module.def("partition", partition_model);
  module.def("run", run_model, nanobind::arg(), nanobind::arg(), nanobind::arg().none(),
             nanobind::arg());
  module.def("origin_of", origin_of);
  define_archive_readers(module);
  module.def("printable",
             [](const nanobind::bytes& text) { return pt2c::printable(view_of(text)); });
}
