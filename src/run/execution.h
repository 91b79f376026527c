#pragma once

#include "ir/program.h"
#include "run/step.h"

namespace pt2c {

/// Several calls of a canonical program, which all pass one node before any starts the next. So
/// each weight is read once, and dropped after its node. A copy goes on by itself.
class Execution {
 public:
  using Substitutes = std::vector<std::pair<ValueId, Array>>;

  struct Call {
    /// For errors. May be empty.
    std::string name;
    /// One for each of the user's inputs that is a value. State starts as it was saved.
    Arrays inputs;
  };

  Execution(const Program& program, std::span<const Call> calls);

  bool is_done() const { return position_ == graph_->main().nodes.size(); }
  const Node& next() const { return (*graph_)[graph_->main().nodes[position_]]; }
  /// Runs the next node, with other values for some of its constants. Throws an Error that names
  /// it if it fails.
  void advance(const Substitutes& substitutes = {});
  /// Runs all that are left, and gives each call's outputs. An output that is None is empty.
  std::vector<Arrays> finish();

  size_t call_count() const { return frames_.size(); }
  /// What a value that is still alive holds in each call.
  Arrays values_of(ValueId id) const;
  /// Replaces that in each call, on all cores.
  void change(ValueId id, const std::function<Array(const Array&)>& replacement);
  /// Ends the first `count` calls.
  void drop_calls(size_t count);

 private:
  const Graph* graph_;
  std::shared_ptr<const std::vector<std::vector<ValueId>>> dying_;
  size_t position_ = 0;
  std::vector<Frame> frames_;
  std::vector<std::string> names_;
};

/// The inputs that a caller gives a value for.
std::vector<const Input*> given_inputs(const Program& program);

}  // namespace pt2c
