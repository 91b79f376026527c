#pragma once

#include <optional>
#include <unordered_map>
#include <vector>

#include "diag/diagnostics.h"
#include "ir/program.h"
#include "pt2c/output.h"
#include "sym/dim_pool.h"

namespace pt2c::edge {

/// How large each size of a lowered program can get, which is what its memory is planned for.
/// What the user adds stays here: the model's own symbols keep their ranges.
class Bounds {
 public:
  /// Throws an Error if one of `limits` names no dynamic dimension, or is out of its range.
  Bounds(const Program& program, const std::vector<DimensionLimit>& limits);

  /// An error for each dimension that leaves a tensor without a bound that the runtime can hold.
  const std::vector<Finding>& findings() const { return findings_; }
  /// Meaningful only if there are no findings.
  Ints largest(const Shape& shape) const;

 private:
  Interval range(Dim size) const;
  Interval range(const Atom& atom) const;
  void limit(const Atom& symbol, int64_t most);
  void apply(const DimensionLimit& wanted, const Program& program);
  void visit(const Graph& graph, BlockId block);
  void learn(const Graph& graph, const Node& node);
  void check(const Type& type, const Origin* origin);

  std::unordered_map<const Atom*, int64_t> limits_;
  std::vector<const Atom*> reported_;
  std::vector<Finding> findings_;
};

}  // namespace pt2c::edge
