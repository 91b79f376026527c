#include "pt2/signature_importer.h"

#include <fmt/core.h>

#include "pt2/graph_importer.h"
#include "pt2/subclasses.h"

namespace pt2c {

void SignatureImporter::read_inputs(const Json& specs, const Args& inputs) {
  check_count("inputs", specs, inputs.size());
  specs.for_each([&](const Json& spec) {
    const size_t at = program_.inputs.size();
    if (at < inputs.size()) program_.inputs.push_back(input(spec, inputs[at]));
  });
}

void SignatureImporter::read_outputs(const Json& specs) {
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

void SignatureImporter::report(std::string message, Code code) {
  if (is_out_of_step_) return;
  program_.defects.push_back({code, std::move(message), nullptr, {}, help_for_defect(code)});
}

std::string_view SignatureImporter::keep(const Json& text) {
  return program_.graph.context().keep(text.string());
}

std::string_view SignatureImporter::name_of(const Arg& arg) const {
  return arg.value() ? program_.graph[arg.value()].name : "";
}

void SignatureImporter::check_count(std::string_view what, const Json& specs, size_t actual) {
  size_t declared = 0;
  specs.for_each([&](const Json&) { ++declared; });
  if (declared == actual) return;
  report(fmt::format("the signature lists {} {}, but the graph has {}", declared, what, actual));
  is_out_of_step_ = true;
}

void SignatureImporter::check_name(const Json& spec, const Arg& actual) {
  std::optional<Json> tensor = spec.find("arg");
  if (tensor && !tensor->find("name")) tensor = tensor->find("as_tensor");
  if (!tensor || (*tensor)["name"].string() == name_of(actual)) return;
  report(fmt::format("the signature names `{}` where the graph has `{}`",
                     (*tensor)["name"].string(), name_of(actual)));
}

Input SignatureImporter::input(const Json& json, const Arg& arg) {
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

Input SignatureImporter::weight(Input::Role role, const Json& json, const Arg& arg) {
  const std::string_view name = keep(json);
  const auto stored = weights_.find(name);
  if (arg.value() && is_subclass(weights_, name)) return {role, name, arg};
  if (stored == weights_.end() || !arg.value()) {
    report(fmt::format("the weight {} is in the signature, but not in the archive", name));
    return {role, name, arg};
  }
  // The graph's importer has reported a missing type.
  if (program_.graph[arg.value()].layout == nullptr && !program_.defects.empty()) {
    return {role, name, arg};
  }
  const Type& recorded = program_.graph.type_of(arg.value());
  if (const Type actual{stored->second.dtype, to_shape(stored->second.sizes)}; actual != recorded) {
    report(fmt::format("the weight {} is stored as {}, but the graph takes {}", name,
                       to_string(actual), to_string(recorded)));
  } else {
    program_.graph.set_constant(arg.value(), stored->second);
  }
  return {role, name, arg};
}

Output SignatureImporter::output(const Json& json, const Arg& arg) {
  const auto [kind, spec] = json.alternative();
  check_name(spec, arg);
  Output read{arg.value() ? name_of(arg) : "output"};
  if (kind == "buffer_mutation") read.updates = input_named(spec["buffer_name"], true);
  if (kind == "parameter_mutation") read.updates = input_named(spec["parameter_name"], true);
  if (kind == "user_input_mutation") read.updates = input_named(spec["user_input_name"], false);
  if (kind == "token") report("operators with side effects are not supported", kUnsupportedValue);
  return read;
}

std::optional<size_t> SignatureImporter::input_named(const Json& name, bool is_weight) {
  const auto found = mutable_inputs_.find({name.string(), is_weight});
  if (found != mutable_inputs_.end()) return found->second;
  report(fmt::format("the signature mutates `{}`, which is no input", name.string()));
  return std::nullopt;
}

}  // namespace pt2c
