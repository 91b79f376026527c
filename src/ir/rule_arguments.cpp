#include <fmt/core.h>

#include "base/text.h"
#include "ir/rules.h"
#include "schema/operator.h"

namespace pt2c {
namespace {

Dim dim_of(const Arg& arg) {
  if (arg.is(Arg::Kind::Int) || arg.is(Arg::Kind::Bool)) return arg.dim();
  const std::optional<Dim> size = arg.value() ? Tensor(arg.value()).type().size : std::nullopt;
  if (!size) refuse(to_string(arg) + " is not an int");
  return *size;
}

bool is_static_real(const Arg& arg) {
  return arg.is_number() && !arg.is(Arg::Kind::Complex) && arg.dim().is_static();
}

}  // namespace

bool is_inert(const Parameter& parameter) {
  using Kind = Parameter::Kind;
  if (parameter.kind == Kind::Bool) {
    return is_one_of(parameter.name, "pin_memory non_blocking cudnn_enable cudnn_enabled");
  }
  return parameter.kind >= Kind::Device && parameter.kind <= Kind::Generator;
}

RuleArguments::RuleArguments(const Operator& op, const Args& args) : op_(op), args_(args) {
  positions_.reserve(args.size());
  for (size_t i = 0; i < args.size(); ++i) {
    if (!op.has_schema() || !is_inert(op.signature.parameters[i])) positions_.push_back(i);
  }
}

void RuleArguments::require_consumed(size_t count) const {
  for (size_t i = count; i < positions_.size(); ++i) {
    const Arg& arg = args_[positions_[i]];
    std::optional<Arg> usual;
    if (op_.has_schema()) usual = op_.signature.parameters[positions_[i]].default_value;
    const bool is_usual =
        usual && (*usual == arg ||
                  (is_static_real(arg) && is_static_real(*usual) && arg.real() == usual->real()));
    if (is_usual || arg.is_none()) continue;
    refuse(fmt::format("its rule does not take {}, which is {}", name_of(i), to_string(arg)));
  }
}

std::string RuleArguments::name_of(size_t index) const {
  if (!op_.has_schema() || index >= positions_.size()) return fmt::format("argument {}", index + 1);
  return fmt::format("`{}`", op_.signature.parameters[positions_[index]].name);
}

bool RuleArguments::is_absent(size_t index) const {
  return index >= positions_.size() || args_[positions_[index]].is_none();
}

const Arg& RuleArguments::at(size_t index) const {
  if (is_absent(index)) refuse("nothing supplies " + name_of(index));
  return args_[positions_[index]];
}

const Args& RuleArguments::list_at(size_t index) const {
  if (!at(index).is(Arg::Kind::List)) refuse(name_of(index) + " must be a list");
  return at(index).items();
}

void RuleArguments::read(size_t index, Arg& out) const {
  out = is_absent(index) ? Arg() : at(index);
}

void RuleArguments::read(size_t index, Tensor& out) const { out = tensor_of(at(index)); }

void RuleArguments::read(size_t index, Dim& out) const { out = dim_of(at(index)); }

void RuleArguments::read(size_t index, int64_t& out) const {
  const Dim size = dim_of(at(index));
  out = size.is_static() ? size.constant_term() : fixed(size, name_of(index));
}

void RuleArguments::read(size_t index, double& out) const {
  const Arg& arg = at(index);
  out = is_static_real(arg) ? arg.real() : fixed_value(tensor_of(arg), name_of(index));
}

void RuleArguments::read(size_t index, bool& out) const { out = get<double>(index) != 0; }

void RuleArguments::read(size_t index, std::string_view& out) const { out = at(index).text(); }

void RuleArguments::read(size_t index, DType& out) const {
  if (!at(index).is(Arg::Kind::DType)) refuse(name_of(index) + " must be a dtype");
  out = at(index).dtype();
}

void RuleArguments::read(size_t index, Tensors& out) const {
  for (const Arg& item : list_at(index)) out.push_back(tensor_of(item));
}

void RuleArguments::read(size_t index, std::vector<MaybeTensor>& out) const {
  for (const Arg& item : list_at(index)) {
    out.push_back(item.is_none() ? MaybeTensor() : tensor_of(item));
  }
}

void RuleArguments::read(size_t index, Shape& out) const {
  for (const Arg& item : list_at(index)) out.push_back(dim_of(item));
}

void RuleArguments::read(size_t index, Ints& out) const {
  const auto sizes = get<Shape>(index);
  std::optional<Ints> values = static_sizes(sizes);
  out = values ? std::move(*values) : fixed(sizes, name_of(index));
}

void RuleArguments::read(size_t index, std::vector<double>& out) const {
  for (const Arg& item : list_at(index)) {
    out.push_back(is_static_real(item) ? item.real()
                                       : fixed_value(tensor_of(item), name_of(index)));
  }
}

}  // namespace pt2c
