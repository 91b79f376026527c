#pragma once

#include <map>

#include "formats/executorch/pte/memory_plan.h"

namespace pt2c::pte {

struct PlannedMethod {
  Method method;
  MemoryPlan memory = {};
};

/// Buffers of one name lie at one place of an arena that the methods have in common.
class SharedState {
 public:
  /// Takes the state of `method` out of its own arena. Throws an Error if a buffer is saved
  /// otherwise than an earlier one of its name.
  void adopt(Method& method);
  uint64_t bytes() const { return bytes_; }

 private:
  struct Place {
    uint64_t offset;
    TensorValue first;
    size_t saved;
  };

  std::map<std::string_view, Place> places_;
  uint64_t bytes_ = 0;
};

/// All that a .pte holds. It refers to the contexts of its sources.
struct Bundle {
  Pools pools;
  /// Empty if there is only one model.
  std::optional<SharedState> shared_state = {};
  std::vector<PlannedMethod> methods = {};

  bool has_method(std::string_view name) const;
  /// A method that gives a number, a bool, several integers, or else the text itself.
  void add_constant(const std::string& name, std::string_view text);
  /// Adds those that ExecuTorch's text runner reads, if this is a decoder, and they are not there.
  void add_runner_constants();

  /// The most tokens that the first method's caches hold.
  int64_t cache_length = 0;
};

}  // namespace pt2c::pte
