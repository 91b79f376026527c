#include "schema/matcher.h"

#include <fmt/core.h>

#include <algorithm>

namespace pt2c {
namespace {

using Kind = Parameter::Kind;

/// A Python scalar fits a dtype of its own category, and an int or a float also a higher one.
bool scalar_fits(Category scalar, Category wanted) {
  return scalar == wanted || (scalar != Category::Bool && scalar < wanted);
}

class Matcher {
 public:
  Matcher(const Signature& signature, const ValueTypes& values)
      : signature_(signature), values_(values), binders_(signature.variables.size()) {
    match_.arguments.resize(signature.parameters.size());
    match_.dtypes.resize(signature.variables.size());
  }

  Match run(std::span<const Arg> args, std::span<const std::string_view> names) {
    for (size_t i = 0; i < args.size(); ++i) place(args[i], i, names.empty() ? "" : names[i]);
    for (size_t i = 0; i < signature_.parameters.size(); ++i) check_parameter(i);
    // Scalars come last, because they adapt to the dtype that the tensors settle on.
    for (const auto& [parameter, category] : scalars_) check_scalar(parameter, category);
    return std::move(match_);
  }

 private:
  void fail(std::string reason) { match_.mismatches.push_back({std::move(reason), {}, {}}); }

  void place(const Arg& arg, size_t position, std::string_view name) {
    const std::optional<size_t> index = name.empty() ? position : signature_.index_of(name);
    if (!index) return fail(fmt::format("there is no parameter `{}`", name));
    if (*index >= match_.arguments.size()) {
      return fail(fmt::format("argument {} is one too many", position + 1));
    }
    if (match_.arguments[*index] != nullptr) return fail(fmt::format("`{}` is given twice", name));
    match_.arguments[*index] = &arg;
  }

  void check_parameter(size_t index) {
    static const Arg kNone;
    const Parameter& parameter = signature_.parameters[index];
    const Arg*& arg = match_.arguments[index];
    if (arg == nullptr) arg = parameter.default_value ? &*parameter.default_value : &kNone;
    if (arg->is_none()) {
      if (!parameter.is_optional) fail(fmt::format("nothing supplies `{}`", parameter.name));
    } else if (parameter.is_list && arg->is(Arg::Kind::List)) {
      for (const Arg& item : arg->items()) {
        if (!item.is_none() || !parameter.has_optional_items) check_item(index, item);
      }
    } else if (parameter.is_list && parameter.kind != Kind::Int) {
      fail(fmt::format("`{}` must be a list, but is {}", parameter.name, to_string(*arg)));
    } else {
      check_item(index, *arg);
    }
  }

  std::optional<Category> scalar_category(const Arg& arg) const {
    switch (arg.kind()) {
      case Arg::Kind::Bool: return Category::Bool;
      case Arg::Kind::Int: return Category::Integer;
      case Arg::Kind::Float: return Category::Floating;
      case Arg::Kind::Complex: return Category::Complex;
      default: break;
    }
    if (!arg.value() || !values_.is_number(arg.value())) return std::nullopt;
    return info(values_.dtype_of(arg.value())).category;
  }

  bool kind_fits(Kind kind, const Arg& arg) const {
    const std::optional<Category> scalar = scalar_category(arg);
    switch (kind) {
      case Kind::Tensor:
      case Kind::Scalar: return scalar || arg.is(Arg::Kind::Value);
      case Kind::Bool: return scalar && *scalar <= Category::Integer;
      case Kind::Int: return (scalar && *scalar <= Category::Integer) || arg.is(Arg::Kind::DType);
      case Kind::Float: return scalar && *scalar <= Category::Floating;
      case Kind::Complex: return scalar.has_value();
      case Kind::DType: return arg.is(Arg::Kind::DType);
      case Kind::String:
      case Kind::Device:
      case Kind::Layout:
      case Kind::MemoryFormat: return arg.is(Arg::Kind::String) || !arg.text().empty();
      case Kind::Block: return arg.is(Arg::Kind::Block);
      default: return false;
    }
  }

  void check_item(size_t index, const Arg& item) {
    const Parameter& parameter = signature_.parameters[index];
    if (!kind_fits(parameter.kind, item)) {
      return fail(fmt::format("`{}` cannot be {}", parameter.name,
                              item.value() ? "a tensor" : to_string(item)));
    }
    if (!parameter.variable) return;
    if (const std::optional<Category> scalar = scalar_category(item)) {
      scalars_.emplace_back(index, *scalar);
    } else {
      bind(index, *parameter.variable, values_.dtype_of(item.value()));
    }
  }

  void bind(size_t index, size_t variable, DType dtype) {
    const std::string_view name = signature_.parameters[index].name;
    const DTypeSet allowed = signature_.variables[variable].dtypes;
    std::optional<DType>& bound = match_.dtypes[variable];
    std::string but;
    if (!allowed.contains(dtype)) {
      but = "must be " + to_string(allowed);
    } else if (!bound) {
      bound = dtype;
      binders_[variable] = name;
    } else if (*bound != dtype) {
      but = binders_[variable] == name
                ? "an earlier item of it is " + to_string(*bound)
                : fmt::format("`{}` is {}", binders_[variable], to_string(*bound));
    }
    if (but.empty()) return;
    const std::string reason = fmt::format("`{}` is {}, but {}", name, to_string(dtype), but);
    match_.mismatches.push_back({reason, index, dtype});
  }

  void check_scalar(size_t index, Category scalar) {
    const Parameter& parameter = signature_.parameters[index];
    const size_t variable = parameter.variable.value_or(0);
    const std::optional<DType> bound = match_.dtypes[variable];
    const DTypeSet allowed = bound ? DTypeSet{*bound} : signature_.variables[variable].dtypes;
    const std::vector<DType> dtypes = allowed.members();
    const auto fits = [&](DType dtype) { return scalar_fits(scalar, info(dtype).category); };
    if (std::any_of(dtypes.begin(), dtypes.end(), fits)) return;
    fail(fmt::format("`{}` is a Python scalar that does not fit {}", parameter.name,
                     to_string(allowed)));
  }

  const Signature& signature_;
  const ValueTypes& values_;
  Match match_;
  std::vector<std::string_view> binders_;
  std::vector<std::pair<size_t, Category>> scalars_;
};

}  // namespace

Args Match::bound_arguments(const Signature& signature) const {
  Args bound;
  bound.reserve(arguments.size());
  for (size_t i = 0; i < arguments.size(); ++i) {
    const Parameter& parameter = signature.parameters[i];
    const Arg& arg = *arguments[i];
    const bool repeats = parameter.is_list && !arg.is(Arg::Kind::List) && !arg.is_none();
    bound.push_back(repeats ? Arg(Args(parameter.repeat, arg)) : arg);
  }
  return bound;
}

Match match(const Signature& signature, std::span<const Arg> args,
            std::span<const std::string_view> names, const ValueTypes& values) {
  return Matcher(signature, values).run(args, names);
}

}  // namespace pt2c
