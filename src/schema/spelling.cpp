#include "schema/spelling.h"

#include "base/text.h"

namespace pt2c {
namespace {

std::string_view without_default(std::string_view name) {
  return name.ends_with(".default") ? name.substr(0, name.rfind('.')) : name;
}

std::string from_dotted(std::string_view name) {
  name = without_default(name);
  return std::string(before(name, ".")).append("::").append(after(name, "."));
}

}  // namespace

std::string operator_of_target(std::string_view target) {
  for (const std::string_view prefix :
       {"torch.ops.", "executorch.exir.dialects.edge.ops.", "executorch.exir.dialects.edge._ops.",
        "executorch.exir.dialects.backend.ops.", "executorch.exir.dialects.backend._ops."}) {
    if (target.starts_with(prefix)) return from_dotted(target.substr(prefix.size()));
  }
  return std::string(target.starts_with("_operator.") ? target.substr(1) : target);
}

bool is_edge_target(std::string_view target) {
  return target.starts_with("executorch.exir.dialects.");
}

std::string operator_as_typed(std::string_view text) {
  std::string name = operator_of_target(text);
  if (contains(name, "::")) return std::string(without_default(name));
  const bool is_function = is_one_of(before(name, "."), "operator math builtins torch memory");
  return is_function || !contains(name, ".") ? name : from_dotted(name);
}

}  // namespace pt2c
