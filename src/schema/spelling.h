#pragma once

// Operators have one name here, such as `aten::relu`, and several elsewhere.

#include <string>
#include <string_view>

namespace pt2c {

/// Turns `torch.ops.aten.relu.default` into `aten::relu`, and `_operator.add` into `operator.add`.
std::string operator_of_target(std::string_view target);
/// Whether an archive's target is one of ExecuTorch's own overloads.
bool is_edge_target(std::string_view target);
/// Also takes what people type: `aten.relu.default` and `aten::relu.default`.
std::string operator_as_typed(std::string_view text);

}  // namespace pt2c
