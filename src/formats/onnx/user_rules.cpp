#include "formats/onnx/user_rules.h"

#include <fmt/core.h>

#include "formats/onnx/custom_ops.h"
#include "formats/onnx/overload_builder.h"
#include "ir/builder.h"
#include "lowering/target.h"
#include "ops/core/promotion.h"
#include "pt2c/error.h"

namespace pt2c::onnx {
namespace {

bool is_named(const Operator& op, std::string_view name) {
  return name == op.name || name == op.base_name();
}

const Parameter* parameter_at(const RecordedCall& call, size_t index) {
  return call.op.has_schema() ? &call.op.signature.parameters[index] : nullptr;
}

/// Whether an overload may do without a parameter for this argument.
bool goes_without_saying(const Arg& arg, const Parameter* parameter) {
  return parameter != nullptr && (is_inert(*parameter) || parameter->default_value == arg);
}

Tensors try_overload(const RecordedCall& call, const Overload& overload,
                     const Signature& signature) {
  if (target_opset() < overload.first_opset)
    throw Refusal{fmt::format("it needs opset {}", overload.first_opset), kOpsetTooLow};
  if (target_opset() > overload.last_opset)
    refuse(fmt::format("it ends at opset {}", overload.last_opset));
  bool has_complex = false;
  for_each_value(call.args,
                 [&](ValueId id) { has_complex = has_complex || is_complex(Tensor(id).dtype()); });
  require(has_complex == overload.is_complex,
          has_complex ? "it is not for complex tensors" : "it is for complex tensors only");

  Args args;
  std::vector<std::string_view> names;
  for (size_t i = 0; i < call.args.size(); ++i) {
    const Arg& arg = call.args[i];
    const std::string_view name = call.names[i];
    // None gives way to the overload's own default.
    if (!name.empty() && arg.is_none()) continue;
    if (!signature.index_of(name) && goes_without_saying(arg, parameter_at(call, i))) continue;
    args.push_back(arg);
    names.push_back(name);
  }
  const Match fit = match(signature, args, names, Builder::current().graph());
  if (!fit) refuse(fit.mismatches[0].reason);
  return run_overload(overload, signature, fit, call.results);
}

class UserRules {
 public:
  explicit UserRules(const ConvertOptions& options)
      : overloads_(options.overloads), custom_ops_(options.custom_ops) {
    for (const Overload& overload : overloads_) {
      require_functional(overload.op);
      if (!overload.lower)
        throw Error(fmt::format("an overload of {} has no callback", overload.op));
      signatures_.push_back(parse_signature(overload.signature));
    }
  }

  std::optional<Tensors> operator()(const RecordedCall& call) const {
    Refusal refusal{"none of its overloads fits"};
    for (size_t i = 0; i < signatures_.size(); ++i) {
      const Overload& overload = overloads_[i];
      if (!is_named(call.op, overload.op)) continue;
      try {
        return try_overload(call, overload, signatures_[i]);
      } catch (const Refusal& why) {
        if (why.code == kOpsetTooLow) refusal.code = kOpsetTooLow;
        refusal.earlier.push_back(
            fmt::format("the overload {} was refused: {}", overload.signature, why.reason));
      }
    }
    if (std::optional<Tensors> results = custom_ops_.lower(call)) return results;
    if (refusal.earlier.empty()) return std::nullopt;
    throw refusal;
  }

 private:
  std::vector<Overload> overloads_;
  CustomOps custom_ops_;
  std::vector<Signature> signatures_;
};

}  // namespace

Override user_rules(const ConvertOptions& options) {
  if (options.overloads.empty() && options.custom_ops.empty()) return {};
  return UserRules(options);
}

}  // namespace pt2c::onnx
