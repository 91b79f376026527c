#include "pt2c/run.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "api/run.h"
#include "pt2c/interface.h"
#include "run/inputs.h"
#include "run/target.h"

namespace pt2c {
namespace {

NamedTensor named(std::string_view name, const Array& x) {
  return {std::string(name), to_string(x.dtype()), x.sizes(), std::string(as_text(x.bytes()))};
}

Array array_of(const NamedTensor& tensor) {
  const std::optional<DType> dtype = dtype_named(tensor.dtype);
  if (!dtype || is_complex(*dtype))
    throw Error(
        fmt::format("the tensor {} has no real dtype, but `{}`", tensor.name, tensor.dtype));
  const Array x(*dtype, tensor.sizes);
  if (x.bytes().size() != tensor.bytes.size())
    throw Error(fmt::format("the bytes of the tensor {} do not fit its sizes", tensor.name));
  std::ranges::copy(as_bytes(tensor.bytes), x.data());
  return x;
}

Execution::Call call_of(const Program& program, std::string_view source,
                        const std::vector<NamedTensor>& inputs) {
  std::vector<std::string> names;
  for (const NamedTensor& each : inputs) names.push_back(each.name);
  const std::vector<std::optional<size_t>> places = match_names(program, names);
  Execution::Call call;
  for (const Input* input : given_inputs(program)) {
    const std::optional<size_t> place = places[call.inputs.size()];
    if (!place) throw missing_input(program, *input, source, names);
    call.inputs.push_back(fitted(array_of(inputs[*place]), *input, program.graph, source));
  }
  return call;
}

InterfaceChanges sizes_of(const Execution::Call& call, const Program& program) {
  InterfaceChanges changes;
  auto given = call.inputs.begin();
  for (const Input* input : given_inputs(program)) {
    const Shape& shape = program.graph.type_of(input->value.value()).shape;
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      if (const Atom* symbol = shape[axis].as_symbol())
        changes.sizes[symbol->name] = given->sizes()[axis];
    }
    ++given;
  }
  return changes;
}

}  // namespace

RunResult run_from(std::string_view source, const Model& model,
                   const std::vector<NamedTensor>& inputs) {
  Lowered canonical = canonicalise_to_run(model.program());
  const Program& program = canonical.program;
  const bool is_malformed = !model.program().defects.empty();
  const Execution::Call call = is_malformed ? Execution::Call() : call_of(program, source, inputs);
  // Some decompositions hold only for sizes that are known.
  if (!is_malformed && has_errors(canonical.findings))
    canonical = canonicalise_to_run(with_interface(model, sizes_of(call, program)).program());
  if (has_errors(canonical.findings)) {
    Diagnostics gathered("run");
    gathered.add(canonical.findings);
    return {gathered.all()};
  }
  RunResult result;
  const Arrays outputs = Execution(program, {&call, 1}).finish()[0];
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (outputs[i]) result.outputs.push_back(named(program.outputs[i].name, outputs[i]));
  }
  return result;
}

RunResult run(const Model& model, const std::vector<NamedTensor>& inputs) {
  return run_from("the call", model, inputs);
}

std::vector<NamedTensor> example_inputs(const Model& model) {
  const Program& program = model.program();
  std::vector<std::optional<Constant>> leaves;
  if (program.read_example) leaves = program.read_example();
  std::vector<NamedTensor> inputs;
  auto leaf = leaves.begin();
  for (const Input& input : program.inputs) {
    if (input.is_weight()) continue;
    const bool is_saved = leaf != leaves.end() && *leaf++;
    if (!input.value.value()) continue;
    if (!is_saved) {
      throw Error(
          fmt::format("the archive has no example of the input {} that pt2c can read", input.name),
          "give the inputs with --inputs");
    }
    const Constant& saved = leaf[-1].value();
    inputs.push_back(named(input.name, Array(is_complex(saved.dtype) ? saved.as_pairs() : saved)));
  }
  return inputs;
}

std::vector<NamedTensor> read_tensors(const std::string& path) {
  std::vector<NamedTensor> tensors;
  for (const auto& [name, values] : open_tensor_file(path))
    tensors.push_back(named(name, Array(values)));
  return tensors;
}

std::vector<NamedTensor> for_numpy(std::vector<NamedTensor> tensors) {
  std::set<std::string> names;
  for (NamedTensor& each : tensors) {
    // A model may give one value twice.
    const std::string name = each.name;
    for (int copy = 1; !names.insert(each.name).second; ++copy)
      each.name = fmt::format("{}.{}", name, copy);
    if (each.dtype == "bfloat16" || each.dtype.starts_with("float8"))
      each = named(each.name, array_of(each).cast_to(DType::Float32));
  }
  return tensors;
}

void write_tensors(const std::string& path, const std::vector<NamedTensor>& tensors) {
  if (extension_of(path) != ".npz") throw Error(fmt::format("{} does not end in .npz", path));
  std::vector<std::pair<std::string, Array>> arrays;
  for (const NamedTensor& each : for_numpy(tensors)) arrays.emplace_back(each.name, array_of(each));
  write_npz(path, arrays);
}

}  // namespace pt2c
