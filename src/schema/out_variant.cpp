#include "schema/out_variant.h"

#include <algorithm>
#include <array>

namespace pt2c {
namespace {

/// The parameters that an operator and its out variant have in common.
std::vector<Parameter> shared_parameters(const Operator& op) {
  // These describe the result, as an out tensor does.
  static constexpr std::array<std::string_view, 4> kTensorOptions{"dtype", "layout", "device",
                                                                  "pin_memory"};
  std::vector<Parameter> shared = op.signature.parameters;
  std::erase_if(shared, is_out);
  const auto options =
      std::search(shared.begin(), shared.end(), kTensorOptions.begin(), kTensorOptions.end(),
                  [](const Parameter& parameter, std::string_view name) {
                    return parameter.is_keyword_only && parameter.name == name;
                  });
  if (options != shared.end()) shared.erase(options, options + kTensorOptions.size());
  return shared;
}

bool are_alike(const Parameter& a, const Parameter& b) {
  return a.name == b.name && a.kind == b.kind && a.is_list == b.is_list &&
         a.is_optional == b.is_optional && a.is_keyword_only == b.is_keyword_only &&
         a.repeat == b.repeat && a.default_value == b.default_value;
}

}  // namespace

const Operator* out_variant_of(const Operator& op) {
  if (!op.has_schema()) return nullptr;
  const std::vector<Parameter> wanted = shared_parameters(op);
  for (const Operator* overload : torch_operators().overloads_of(op.base_name())) {
    const std::vector<Parameter>& all = overload->signature.parameters;
    if (std::none_of(all.begin(), all.end(), is_out)) continue;
    const std::vector<Parameter> found = shared_parameters(*overload);
    if (std::equal(wanted.begin(), wanted.end(), found.begin(), found.end(), are_alike)) {
      return overload;
    }
  }
  return nullptr;
}

}  // namespace pt2c
