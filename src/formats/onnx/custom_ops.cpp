#include "formats/onnx/custom_ops.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "formats/onnx/user_node.h"
#include "lowering/dispatcher.h"
#include "ops/complex/pairs.h"
#include "pt2c/error.h"

namespace pt2c::onnx {
namespace {

/// Only a schema tells a tensor from a Python scalar or None that is given for one. Without it,
/// None counts as an absent input, so that the inputs after it keep their places.
bool seems_input(const Arg& arg) {
  bool has_tensor = false;
  for_each_value({arg}, [&](ValueId id) { has_tensor = has_tensor || !Tensor(id).is_number(); });
  return has_tensor || arg.is_none();
}

void add_argument(UserNode& node, std::string_view name, const Arg& arg, bool is_input) {
  if (is_input) {
    arg.for_each_leaf([&](const Arg& leaf) {
      if (!leaf.is_none() && (!leaf.value() || Tensor(leaf.value()).is_number()))
        refuse(fmt::format("`{}` is a Python scalar, whose dtype is open", name));
      node.inputs.push_back(leaf.value() ? Arg(to_pairs(Tensor(leaf.value()))) : leaf);
    });
  } else if (!arg.is_none()) {
    require(!name.empty(), "an argument that is no tensor has no name");
    node.attributes.emplace_back(name, arg);
  }
}

/// What the call gives for the parameter at `index`, or else its default.
Arg argument_for(const Parameter& parameter, size_t index, const RecordedCall& call) {
  for (size_t i = 0; i < call.args.size(); ++i) {
    if (call.names[i].empty() ? i == index : call.names[i] == parameter.name) return call.args[i];
  }
  if (!parameter.default_value)
    refuse(fmt::format("its schema has `{}`, which the call does not give", parameter.name));
  const Arg& value = *parameter.default_value;
  // `float alpha=1` is a float attribute.
  if (parameter.kind == Parameter::Kind::Float && value.is(Arg::Kind::Int))
    return static_cast<double>(value.dim().constant_term());
  return value;
}

void add_arguments(UserNode& node, const Signature& schema, const RecordedCall& call) {
  for (const std::string_view name : call.names) {
    if (!name.empty() && !schema.index_of(name))
      refuse(fmt::format("the call gives `{}`, which its schema does not have", name));
  }
  for (size_t i = 0; i < schema.parameters.size(); ++i) {
    const Parameter& parameter = schema.parameters[i];
    if (parameter.is_mutated)
      refuse(fmt::format("it writes to `{}`, which no ONNX node can", parameter.name));
    require(!parameter.is_aliased || call.op.has_schema(),
            "it returns a view of an argument, which no ONNX node can");
    add_argument(node, parameter.name, argument_for(parameter, i, call),
                 parameter.kind == Parameter::Kind::Tensor);
  }
}

void warn_of_lost_write(std::string_view op, const UserNode& node, const Tensors& outputs) {
  Dispatcher& dispatcher = Dispatcher::current();
  Remark remark{
      {kNoCustomSchema,
       fmt::format("if {} writes to an argument, that write is lost", op),
       dispatcher.origin(),
       {},
       fmt::format("give its schema: --custom-op '{}(Tensor x, ...) -> Tensor={}'", op, node.op)},
      {}};
  for (const Tensor output : outputs) remark.values.push_back(output.id());
  dispatcher.remark(std::move(remark));
}

}  // namespace

void require_functional(std::string_view name) {
  const Operator* op = torch_operators().find(name);
  const std::string_view base = before(name, ".");
  const bool is_in_place = base.ends_with('_') && !base.ends_with("__");
  if (op != nullptr ? op->signature.mutates() : is_in_place && contains(name, "::")) {
    throw Error(fmt::format("{} writes to its arguments, which no ONNX node can", name),
                "name the operator that returns a new tensor instead");
  }
}

CustomOps::CustomOps(const std::map<std::string, std::string>& mappings)
    : mappings_(std::make_shared<std::map<std::string, std::string>>(mappings)) {
  for (const auto& [from, to] : *mappings_) {
    const std::string_view name = before(from, "(");
    require_functional(name);
    if (!contains(name, "::") || !contains(to, "::") || !is_node_name(to)) {
      throw Error(fmt::format("cannot map `{}` to `{}`", from, to),
                  "write namespace::operator=domain::Operator, with a domain of your own");
    }
    // A name sorts before its schema, which so replaces it.
    Mapping& mapping = by_name_[name] = {to, {}};
    if (name != from && torch_operators().find(name) == nullptr)
      mapping.schema = parse_signature(std::string_view(from).substr(name.size()));
  }
}

std::optional<Tensors> CustomOps::lower(const RecordedCall& call) const {
  auto found = by_name_.find(call.op.name);
  if (found == by_name_.end()) found = by_name_.find(call.op.base_name());
  if (found == by_name_.end()) return std::nullopt;
  const auto& [name, mapping] = *found;

  UserNode node{mapping.node};
  const Signature* schema = call.op.has_schema() ? &call.op.signature : nullptr;
  // Another overload has another schema.
  if (mapping.schema && name == call.op.name) schema = &*mapping.schema;
  if (schema != nullptr) {
    add_arguments(node, *schema, call);
  } else {
    for (size_t i = 0; i < call.args.size(); ++i)
      add_argument(node, call.names[i], call.args[i], seems_input(call.args[i]));
  }
  const Tensors outputs = emit(node, stored_types(call.results));
  if (schema == nullptr && call.shares_operands) warn_of_lost_write(call.op.name, node, outputs);
  return from_stored(outputs, call.results);
}

}  // namespace pt2c::onnx
