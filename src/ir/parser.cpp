#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/limits.h"
#include "base/scanner.h"
#include "base/text.h"
#include "ir/text_form.h"
#include "sym/dim_parser.h"

namespace pt2c {
namespace {

std::string without_comments(std::string_view text) {
  return join(split(text, '\n'), "\n",
              [](std::string_view line) { return trim(line).starts_with('#') ? "" : line; });
}

class Parser {
 public:
  explicit Parser(std::string_view text) : in_(text, "IR text") {}

  Program parse() {
    while (!in_.at_end()) statement();
    place_symbols(program_);
    return std::move(program_);
  }

 private:
  Graph& graph() { return program_.graph; }
  Context& context() const { return program_.graph.context(); }

  void statement() {
    if (in_.accept("symbol ")) return symbol();
    if (in_.accept("input ")) return user_input();
    if (in_.accept("frozen ")) return frozen_input();
    if (in_.accept("parameter ")) return weight(Input::Role::Parameter);
    if (in_.accept("buffer ")) return weight(Input::Role::Buffer);
    if (in_.accept("constant ")) return weight(Input::Role::Constant);
    if (in_.accept("guard ")) return program_.guards.push_back(in_.quoted('"'));
    if (in_.accept("output ")) return output(std::nullopt);
    if (in_.accept("update ")) return output(updated_input());
    node(Graph::kMain, 0);
  }

  void symbol() {
    const std::string_view name = in_.word();
    const auto bound = [&](std::string_view lead) {
      in_.expect(lead);
      const std::string_view word = in_.word("-");
      const int64_t infinity = word.starts_with('-') ? -Interval::kUnbounded : Interval::kUnbounded;
      return std::max(parse_integer(word).value_or(infinity), -Interval::kUnbounded);
    };
    const Interval range{bound("in ["), bound(",")};
    if (range.min > range.max) in_.fail("the range is empty");
    context().dims.symbol(name, range);
    in_.expect("]");
  }

  void user_input() {
    const ValueId id = definition();
    graph().main().inputs.push_back(id);
    program_.inputs.push_back({Input::Role::User, graph()[id].name, id});
  }

  void frozen_input() {
    const std::string_view name = context().keep(in_.word());
    in_.expect("=");
    const Arg literal = plain_argument(0);
    for_each_value({literal}, [&](ValueId) { in_.fail("a frozen input must be a literal"); });
    program_.inputs.push_back({Input::Role::Frozen, name, literal});
  }

  void weight(Input::Role role) {
    constexpr Limit kWeightLimit{"elements of a weight in IR text", uint64_t{1} << 22};
    const ValueId id = definition();
    const Type& type = graph().type_of(id);
    const std::optional<Ints> sizes = static_sizes(type.shape);
    if (!sizes || type.is_number || is_complex(type.dtype) || type.dtype == DType::Float8E8M0FNU) {
      in_.fail("a weight must be a static, real tensor");
    }
    for (const int64_t size : *sizes) kWeightLimit.enforce(static_cast<uint64_t>(size));
    const auto count = static_cast<size_t>(product(type.shape).constant_term());
    kWeightLimit.enforce(count);
    std::vector<Element> elements;
    if (in_.accept("= [")) in_.list_until("]", [&] { elements.push_back(element()); });
    if (!elements.empty() && elements.size() != count) in_.fail("the values do not fill the shape");
    std::string bytes = store_elements(type.dtype, elements);
    bytes.resize(count * info(type.dtype).bytes);
    graph().set_constant(id, Constant::from_bytes(type.dtype, *sizes, std::move(bytes)));
    program_.inputs.push_back({role, graph()[id].name, id});
  }

  Element element() {
    const std::string_view word = in_.word("+-.");
    if (const auto integer = parse_integer(word)) return Element::of_integer(*integer);
    if (const auto real = parse_real(word)) return Element::of_real(*real);
    in_.fail("expected a number");
  }

  size_t updated_input() {
    in_.expect("%");
    const ValueId target = use(in_.word("."));
    in_.expect("=");
    for (size_t i = 0; i < program_.inputs.size(); ++i) {
      if (program_.inputs[i].value.value() == target) return i;
    }
    in_.fail("only an input can be updated");
  }

  void output(std::optional<size_t> updates) {
    const Arg value = plain_argument(0);
    graph().main().outputs.push_back(value);
    program_.outputs.push_back({value.value() ? graph()[value.value()].name : "output", updates});
  }

  Shape dims() {
    Shape shape;
    in_.list_until("]", [&] { shape.push_back(parse_dim(in_, context().dims)); });
    return shape;
  }

  Type type() {
    const std::string_view word = in_.word();
    if (in_.rest().starts_with('[') && in_.accept("[")) {
      const std::optional<DType> dtype = dtype_named(word);
      if (!dtype) in_.fail("expected a dtype");
      const Shape shape = dims();
      if (std::any_of(shape.begin(), shape.end(), [](Dim size) { return surely(size < 0); }))
        in_.fail("a size is negative");
      return {*dtype, shape};
    }
    if (word == "bool") return Type::number(DType::Bool);
    if (word == "float") return Type::number(DType::Float64);
    if (word != "int") in_.fail("expected a type");
    return in_.sees("(") ? Type::of_size(parse_dim(in_, context().dims))
                         : Type::number(DType::Int64);
  }

  ValueId definition() {
    in_.expect("%");
    const std::string_view name = context().keep(in_.word("."));
    in_.expect(":");
    const ValueId id = graph().add_value(type(), name);
    Layout layout{contiguous_strides(graph().type_of(id).shape), 0};
    if (in_.accept("strides [")) layout.strides = dims();
    if (in_.accept("offset ")) layout.offset = parse_dim(in_, context().dims);
    if (layout.strides.size() != graph().type_of(id).shape.size())
      in_.fail("too few or many strides");
    graph()[id].layout = context().keep(std::move(layout));
    if (!values_.try_emplace(name, id).second) in_.fail(fmt::format("%{} is defined twice", name));
    names_in_scope_.push_back(name);
    return id;
  }

  Arg argument(uint64_t depth) {
    return in_.accept("{") ? block(depth + 1) : plain_argument(depth);
  }

  /// Anything but a block.
  Arg plain_argument(uint64_t depth) {
    kNestingLimit.enforce(depth);
    if (in_.accept("%")) return use(in_.word("."));
    if (in_.sees("\"")) return context().intern(in_.quoted('"'));
    if (!in_.accept("[")) return scalar();
    Args items;
    in_.list_until("]", [&] { items.push_back(plain_argument(depth + 1)); });
    return items;
  }

  ValueId use(std::string_view name) {
    const auto found = values_.find(name);
    if (found == values_.end()) in_.fail(fmt::format("%{} is not defined", name));
    const NodeId producer = graph()[found->second].producer;
    if (!producer && pending_.contains(found->second))
      in_.fail(fmt::format("%{} uses itself", name));
    return found->second;
  }

  Arg scalar() {
    if (in_.accept("complex(")) {
      const double real = element().real;
      in_.expect(",");
      const double imaginary = element().real;
      in_.expect(")");
      return Arg::complex(real, imaginary);
    }
    Scanner ahead = in_;
    const std::string_view word = ahead.word("+-.");
    std::optional<Arg> literal;
    if (word == "None") literal = Arg();
    if (word == "True" || word == "False") literal = Arg(word == "True");
    if (const auto dtype = dtype_named(word)) literal = Arg(*dtype);
    if (const auto real = parse_real(word); real && !parse_integer(word)) literal = Arg(*real);
    if (!literal) return parse_dim(in_, context().dims);
    in_ = ahead;
    return *literal;
  }

  BlockId block(uint64_t depth) {
    kNestingLimit.enforce(depth);
    const size_t outer_names = names_in_scope_.size();
    const BlockId id = graph().add_block();
    in_.expect("(");
    in_.list_until(")", [&] { graph()[id].inputs.push_back(definition()); });
    while (!in_.accept("yield")) node(id, depth);
    in_.list_until("}", [&] { graph()[id].outputs.push_back(plain_argument(depth)); });
    for (; names_in_scope_.size() > outer_names; names_in_scope_.pop_back())
      values_.erase(names_in_scope_.back());
    return id;
  }

  void node(BlockId parent, uint64_t depth) {
    Node parsed;
    if (in_.sees("%") || in_.sees("_,") || in_.sees("_ ")) {
      in_.list_until("=",
                     [&] { parsed.results.push_back(in_.accept("_") ? ValueId() : definition()); });
    }
    pending_.insert(parsed.results.begin(), parsed.results.end());
    parsed.op = &context().operator_named(in_.word(":."));
    in_.expect("(");
    in_.list_until(")", [&] {
      Scanner ahead = in_;
      const std::string_view name = ahead.word();
      const bool is_named = ahead.accept("=");
      if (is_named) in_ = ahead;
      parsed.names.push_back(is_named ? context().intern(name) : "");
      parsed.args.push_back(argument(depth));
    });
    parsed.origin = origin(parsed);
    bind_to_schema(parsed, program_);
    graph().add_node(parent, std::move(parsed));
  }

  const Origin* origin(const Node& parsed) {
    const bool has_result = !parsed.results.empty() && parsed.results[0];
    Origin origin{
        has_result ? graph()[parsed.results[0]].name : after(parsed.op->base_name(), "::"),
        parsed.op->name, "", ""};
    if (in_.accept("at ")) {
      const std::string file = in_.quoted('"');
      in_.expect(":");
      const std::string_view line = in_.word();
      const std::string source = in_.sees("\"") ? in_.quoted('"') : "";
      origin.stack_trace =
          context().keep(fmt::format("File \"{}\", line {}, in forward\n{}", file, line, source));
    }
    if (in_.accept("in ")) origin.module_stack = context().keep("," + in_.quoted('"') + ",");
    return context().keep(origin);
  }

  Scanner in_;
  Program program_{Graph(std::make_shared<Context>())};
  std::map<std::string_view, ValueId> values_;
  std::vector<std::string_view> names_in_scope_;
  /// Results, which are defined before their node's arguments are read.
  std::set<ValueId> pending_;
};

}  // namespace

Program parse_program(std::string_view text) { return Parser(without_comments(text)).parse(); }

}  // namespace pt2c
