#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "schema/signature.h"

namespace pt2c {

/// One overload. Each has one address, so pointers compare operators.
struct Operator {
  /// Such as `aten::add.Tensor`, `aten::relu`, or `operator.add` for a Python builtin.
  std::string_view name;
  /// Empty for builtins, control flow and custom operators, which have no known schema.
  std::string_view schema;
  /// Space-separated, such as `@core @view_copy`.
  std::string_view tags;
  Signature signature;

  bool has_schema() const { return !schema.empty(); }
  bool has_tag(std::string_view tag) const;
  bool is_builtin() const;
  /// `aten` of `aten::add.Tensor`.
  std::string_view domain() const;
  /// `aten::add` of `aten::add.Tensor`.
  std::string_view base_name() const;
  /// `Tensor` of `aten::add.Tensor`; empty for a default overload.
  std::string_view overload() const;
};

/// An embedded data file with one `name(signature) @tag...` on each line, sorted.
/// A line is parsed when it is first asked for, so start-up pays for none of them.
class OperatorTable {
 public:
  explicit OperatorTable(std::string_view file);
  OperatorTable(const OperatorTable&) = delete;
  OperatorTable& operator=(const OperatorTable&) = delete;
  ~OperatorTable();

  /// Null if there is none.
  const Operator* find(std::string_view name) const;
  std::vector<const Operator*> overloads_of(std::string_view base_name) const;
  std::vector<std::string_view> names() const;
  /// What the table was generated from, such as `torch 2.15.0`.
  std::string_view source() const;

 private:
  struct Cache;

  /// The lines from the first that starts with `prefix` or sorts after it.
  std::string_view lines_from(std::string_view prefix) const;

  std::string_view text_;
  std::unique_ptr<Cache> cache_;
};

/// PyTorch's operators, with those of torchvision, quantisation and ExecuTorch.
const OperatorTable& torch_operators();

}  // namespace pt2c
