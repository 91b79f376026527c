#include "schema/signature.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/scanner.h"
#include "base/text.h"

namespace pt2c {
namespace {

using Kind = Parameter::Kind;

Kind kind_named(std::string_view name) {
  static constexpr std::array<std::pair<std::string_view, Kind>, 15> kKinds{{
      {"Tensor", Kind::Tensor},
      {"Scalar", Kind::Scalar},
      {"int", Kind::Int},
      {"SymInt", Kind::Int},
      {"float", Kind::Float},
      {"complex", Kind::Complex},
      {"bool", Kind::Bool},
      {"SymBool", Kind::Bool},
      {"str", Kind::String},
      {"ScalarType", Kind::DType},
      {"Device", Kind::Device},
      {"Layout", Kind::Layout},
      {"MemoryFormat", Kind::MemoryFormat},
      {"Generator", Kind::Generator},
      {"Graph", Kind::Block},
  }};
  for (const auto& [known, kind] : kKinds) {
    if (known == name) return kind;
  }
  return Kind::Other;
}

class SignatureParser {
 public:
  explicit SignatureParser(std::string_view text) : in_(text, "signature") {}

  Signature parse() {
    in_.expect("(");
    bool keyword_only = false;
    in_.list_until(")", [&] {
      if (in_.accept("*")) {
        keyword_only = true;
        return;
      }
      signature_.parameters.push_back(parameter());
      signature_.parameters.back().is_keyword_only = keyword_only;
    });
    if (in_.accept("->")) results();
    while (in_.accept("$")) constraint();
    if (!in_.at_end()) in_.fail("expected the end");
    return std::move(signature_);
  }

 private:
  void results() {
    if (in_.accept("(")) {
      in_.list_until(")", [&] { signature_.results.push_back(parameter()); });
    } else {
      signature_.results.push_back(parameter());
    }
  }

  void constraint() {
    DTypeSet& dtypes = signature_.variables[variable(in_.word())].dtypes;
    in_.expect("=");
    dtypes = {};
    do {
      const std::optional<DType> dtype = dtype_named(in_.word());
      if (!dtype) in_.fail("expected a dtype");
      dtypes.add(*dtype);
    } while (in_.accept("|"));
  }

  size_t variable(std::string_view name) {
    std::vector<TypeVariable>& variables = signature_.variables;
    for (size_t i = 0; i < variables.size(); ++i) {
      if (variables[i].name == name) return i;
    }
    variables.push_back({name, kAllDTypes});
    return variables.size() - 1;
  }

  Parameter parameter() {
    Parameter parsed;
    const bool is_variable = in_.accept("$");
    const std::string_view type = in_.word();
    if (type.empty()) in_.fail("expected a type");
    parsed.kind = is_variable ? Kind::Tensor : kind_named(type);
    if (is_variable) parsed.variable = variable(type);
    while (modifier(parsed)) {
    }
    parsed.name = in_.word();
    if (in_.accept("=")) parsed.default_value = literal(parsed.kind);
    return parsed;
  }

  bool modifier(Parameter& parsed) {
    if (in_.accept("(")) {
      parsed.is_aliased = true;
      parsed.is_mutated = contains(in_.until_closing('(', ')'), "!");
    } else if (in_.accept("[")) {
      parsed.is_list = true;
      parsed.has_optional_items = std::exchange(parsed.is_optional, false);
      parsed.repeat = static_cast<size_t>(parse_integer(in_.until_closing('[', ']')).value_or(1));
    } else if (in_.accept("?")) {
      parsed.is_optional = true;
    } else {
      return false;
    }
    return true;
  }

  Arg literal(Kind kind) {
    if (in_.accept("[")) {
      Args items;
      in_.list_until("]", [&] { items.push_back(literal(kind)); });
      return items;
    }
    if (in_.sees("\"")) {
      const std::string_view from = in_.rest();
      in_.quoted('"');
      return from.substr(1, from.size() - in_.rest().size() - 2);
    }
    const std::string_view word = in_.word("+-.");
    if (word == "None") return {};
    if (word == "True" || word == "False") return word == "True";
    if (kind == Kind::MemoryFormat) {
      return Arg::named(Arg::Kind::MemoryFormat,
                        word == "0" ? "contiguous_format" : "preserve_format");
    }
    if (const std::optional<int64_t> integer = parse_integer(word)) {
      if (kind != Kind::DType) return *integer;
      if (const auto dtype = dtype_numbered(&DTypeInfo::c10_number, *integer)) return *dtype;
    }
    if (const std::optional<double> real = parse_real(word)) return *real;
    in_.fail("expected a default value");
  }

  Scanner in_;
  Signature signature_;
};

}  // namespace

std::optional<size_t> Signature::index_of(std::string_view name) const {
  for (size_t i = 0; i < parameters.size(); ++i) {
    if (parameters[i].name == name) return i;
  }
  return std::nullopt;
}

bool Signature::mutates() const {
  return std::any_of(parameters.begin(), parameters.end(),
                     [](const Parameter& parameter) { return parameter.is_mutated; });
}

Signature parse_signature(std::string_view text) { return SignatureParser(text).parse(); }

}  // namespace pt2c
