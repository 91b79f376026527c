#include <fmt/core.h>

#include "base/text.h"
#include "ir/text_form.h"
#include "ir/value_names.h"

namespace pt2c {
namespace {

std::string_view keyword_of(Input::Role role) {
  switch (role) {
    case Input::Role::User: return "input";
    case Input::Role::Frozen: return "frozen";
    case Input::Role::Parameter: return "parameter";
    case Input::Role::Buffer: return "buffer";
    case Input::Role::State: return "state";
    default: return "constant";
  }
}

std::string bound_text(int64_t bound) {
  if (bound == Interval::kUnbounded) return "inf";
  return bound == -Interval::kUnbounded ? "-inf" : std::to_string(bound);
}

std::string values_text(const Constant& constant) {
  constexpr int64_t kMostElementsShown = 16;
  const bool is_decodable = !is_complex(constant.dtype) && constant.dtype != DType::Float8E8M0FNU;
  if (constant.numel() > kMostElementsShown || !is_decodable) return "";
  const auto show = [&](Element element) {
    if (!element.is_real) return std::to_string(element.integer);
    if (constant.dtype == DType::Float64) return format_real(element.real);
    return format_real(parse_real(fmt::format("{}", static_cast<float>(element.real))).value_or(0));
  };
  return " = [" + join(constant.elements(), ", ", show) + "]";
}

class Printer {
 public:
  Printer(const Program& program, bool with_locations)
      : program_(program), graph_(program.graph), names_(graph_), with_locations_(with_locations) {}

  std::string print() {
    for (const Input& input : program_.inputs) print_input(input);
    for (const std::string_view guard : program_.guards)
      body_ += "guard " + printable(to_string(Arg(graph_.context().intern(guard)))) + "\n";
    print_nodes(graph_.main(), "");
    for (size_t i = 0; i < program_.outputs.size(); ++i) {
      const std::string output = arg_text(graph_.main().outputs[i], "");
      const std::optional<size_t> updates = program_.outputs[i].updates;
      body_ +=
          updates ? "update " + arg_text(program_.inputs[*updates].value, "") + " = " : "output ";
      body_ += output + "\n";
    }
    return symbols_ + inputs_ + body_;
  }

 private:
  void declare_symbols(Dim dim) {
    for (const Atom* symbol : symbols_in(dim)) {
      if (!declared_.insert(symbol).second) continue;
      symbols_ += fmt::format("symbol {} in [{}, {}]\n", printable(symbol->name),
                              bound_text(symbol->range.min), bound_text(symbol->range.max));
    }
  }

  std::string definition(ValueId id) {
    if (!id) return "_";
    const Value& value = graph_[id];
    for (const Dim dim : value.type->shape) declare_symbols(dim);
    declare_symbols(value.type->size.value_or(0));
    std::string text = printable("%" + names_.of(id) + ": " + to_string(*value.type));
    if (value.layout == nullptr) return text;
    if (!same(value.layout->strides, contiguous_strides(value.type->shape))) {
      text += " strides " + printable(to_string(value.layout->strides));
    }
    return value.layout->offset.is(0)
               ? text
               : text + " offset " + printable(to_string(value.layout->offset));
  }

  void print_input(const Input& input) {
    const ValueId id = input.value.value();
    if (!id) {
      inputs_ +=
          printable(fmt::format("frozen {} = {}", input.name, to_string(input.value))) + "\n";
      return;
    }
    const Constant* known = input.initial ? &*input.initial : graph_.constant_of(id);
    inputs_ += fmt::format("{} {}{}\n", keyword_of(input.role), definition(id),
                           known != nullptr ? values_text(*known) : "");
  }

  std::string value_text(ValueId id) {
    const Constant* known = graph_.constant_of(id);
    if (known != nullptr && !names_.is_named(id)) {
      inputs_ += "constant " + definition(id) + values_text(*known) + "\n";
    }
    return "%" + printable(names_.of(id));
  }

  std::string arg_text(const Arg& arg, const std::string& indent) {
    if (arg.value()) return value_text(arg.value());
    if (arg.block()) return block_text(graph_[arg.block()], indent);
    if (arg.is(Arg::Kind::List)) return "[" + args_text(arg.items(), indent) + "]";
    declare_symbols(arg.dim());
    return printable(to_string(arg));
  }

  std::string args_text(const Args& args, const std::string& indent) {
    return join(args, ", ", [&](const Arg& arg) { return arg_text(arg, indent); });
  }

  std::string definitions(const std::vector<ValueId>& values) {
    return join(values, ", ", [&](ValueId id) { return definition(id); });
  }

  std::string block_text(const Block& block, const std::string& indent) {
    std::string outer = std::exchange(body_, "{ (" + definitions(block.inputs) + ")\n");
    print_nodes(block, indent + "  ");
    body_ += indent + "  yield " + args_text(block.outputs, indent) + "\n" + indent + "}";
    return std::exchange(body_, std::move(outer));
  }

  /// How many arguments are left once trailing defaults are dropped.
  static size_t arguments_shown(const Node& node) {
    size_t count = node.args.size();
    const std::vector<Parameter>& parameters = node.op->signature.parameters;
    if (!node.names.empty() || count != parameters.size()) return count;
    while (count > 0 && parameters[count - 1].default_value == std::optional(node.args[count - 1]))
      --count;
    return count;
  }

  void print_nodes(const Block& block, const std::string& indent) {
    for (const NodeId id : block.nodes) {
      const Node& node = graph_[id];
      std::vector<std::string> args;
      for (size_t i = 0; i < arguments_shown(node); ++i) {
        const bool is_named = !node.names.empty() && !node.names[i].empty();
        args.push_back((is_named ? printable(node.names[i]) + "=" : "") +
                       arg_text(node.args[i], indent));
      }
      body_ += indent + (node.results.empty() ? "" : definitions(node.results) + " = ");
      body_ += printable(node.op->name) + "(" + join(args, ", ") + ")" + location_text(node) + "\n";
    }
  }

  std::string location_text(const Node& node) const {
    if (!with_locations_ || node.origin == nullptr) return "";
    const std::optional<Location> location = node.origin->location();
    if (!location) return "";
    const auto quote = [](std::string_view text) { return printable(to_string(Arg(text))); };
    return fmt::format(" at {}:{}{}", quote(location->file), location->line,
                       location->module.empty() ? "" : " in " + quote(location->module));
  }

  const Program& program_;
  const Graph& graph_;
  ValueNames names_;
  bool with_locations_;
  std::unordered_set<const Atom*> declared_;
  std::string symbols_;
  std::string inputs_;
  std::string body_;
};

}  // namespace

std::string print_program(const Program& program, bool with_locations) {
  return Printer(program, with_locations).print();
}

}  // namespace pt2c
