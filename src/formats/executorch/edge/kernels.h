#pragma once

// What an ExecuTorch runtime can run.

#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/dtype.h"
#include "schema/operator.h"

namespace pt2c::edge {

/// A row of data/executorch_kernels.txt.
struct Kernel {
  /// The out variant, such as `aten::add.out`.
  std::string_view name;
  DTypeSet dtypes;
};

/// The portable or quantised kernel of an Edge operator; null if pt2c calls none.
const Kernel* kernel_of(std::string_view op);
/// Whether every runtime has this operator, whichever kernels it was built with.
bool is_prim_operator(std::string_view op);

/// The kernels of one build of the runtime.
class KernelSet {
 public:
  /// No `names` stand for the stock runtime.
  explicit KernelSet(const std::optional<std::vector<std::string>>& names);

  bool has(std::string_view kernel) const { return !names_ || names_->contains(kernel); }

 private:
  std::optional<std::set<std::string, std::less<>>> names_;
};

/// Reads names such as `aten::add.out`, separated by commas or white space. `#` starts a comment.
/// Throws an Error that names `file` if something else is there.
std::vector<std::string> parse_kernel_list(std::string_view text, std::string_view file);

}  // namespace pt2c::edge
