#pragma once

// The vocabulary in which an NPU's constraints are written.

#include <fmt/core.h>

#include "partition/npu.h"

namespace pt2c::npu {

/// By the index of a ValueId: how the NPU holds the value, or null if it is not quantised there.
using Quantizations = std::vector<const quant::Quantization*>;

/// One node under judgement. It keeps the first requirement that fails, and the later ones still
/// run, so every question has a harmless answer even where a tensor or an axis is missing.
class Layer {
 public:
  Layer(const quant::Index& index, NodeId id, const Quantizations& held, Verdict& verdict)
      : index_(index), id_(id), held_(held), verdict_(verdict) {}

  const quant::Index& index() const { return index_; }
  std::string_view stem() const { return index_.stem(id_); }
  const Arg& arg(std::string_view name) const { return index_[id_].arg(name); }
  ValueId tensor(std::string_view name) const { return arg(name).value(); }
  ValueId input() const { return index_.input(id_); }
  ValueId result() const { return index_.result(id_); }
  const Node& node() const { return index_[id_]; }
  std::span<const ValueId> operands() const { return index_.operands(id_); }
  Verdict& verdict() { return verdict_; }

  const Shape& shape(ValueId id) const;
  size_t rank(ValueId id) const { return shape(id).size(); }
  /// A negative axis counts from the back. 1 if there is no such axis.
  Dim size(ValueId id, int64_t axis) const;
  const quant::Quantization* quantization(ValueId id) const;

  /// The reason is put together only if it is needed.
  template <typename... Values>
  void require(bool holds, std::string_view help, fmt::format_string<Values...> reason,
               Values&&... values) {
    if (holds || verdict_.refusal) return;
    verdict_.refusal = {fmt::format(reason, std::forward<Values>(values)...), help};
  }

  // In these, `what` follows "its".
  void require_at_most(std::string_view what, Dim value, Dim most, std::string_view help);
  void require_quantized(std::string_view what, ValueId id, DTypeSet dtypes);
  void require_static(std::string_view what, ValueId id);
  /// The operand must be on the grid of the result.
  void require_shared_quantization(ValueId operand);

 private:
  const quant::Index& index_;
  NodeId id_;
  const Quantizations& held_;
  Verdict& verdict_;
};

}  // namespace pt2c::npu
