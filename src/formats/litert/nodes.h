#pragma once

// How a lowered graph holds LiteRT's operators.

#include <span>

#include "ir/graph.h"

namespace pt2c::litert {

/// A builtin is `litert::NAME([inputs], [options], version, quantization)`. The options are the
/// fields of its table, in order. None stands for an absent input, and for a field's default.
/// The blocks of IF and WHILE follow.
inline constexpr std::string_view kPrefix = "litert::";
/// In that form, but no operator: it gives a constant its quantisation.
inline constexpr std::string_view kDeclaration = "declaration";
/// In that form too: the nodes of its block, run on its inputs.
inline constexpr std::string_view kSplice = "splice";

/// How the integers of a tensor stand for reals. LiteRT ties this to the tensor.
struct Quantization {
  /// 0 if it has none, or has `scales`.
  double scale = 0;
  int64_t zero = 0;
  /// A float32 vector along `axis`; or, with a `block`, a float16 matrix for bytes that hold two
  /// 4-bit codes each.
  ValueId scales = {};
  int64_t axis = 0;
  int64_t block = 0;

  static Quantization from(const Arg& arg);
  operator Arg() const;
  explicit operator bool() const { return scale != 0 || scales; }
  bool operator==(const Quantization&) const = default;
};

class BuiltinNode {
 public:
  explicit BuiltinNode(const Node& node) : node_(node) {}

  std::string_view name() const { return node_.op->name.substr(kPrefix.size()); }
  const Args& inputs() const { return node_.args[0].items(); }
  const Args& options() const { return node_.args[1].items(); }
  /// An integer option, by its name in the schema.
  int64_t option(std::string_view field) const;
  int version() const { return static_cast<int>(node_.args[2].dim().constant_term()); }
  std::span<const Arg> blocks() const { return std::span(node_.args).subspan(4); }
  /// That of its result.
  Quantization quantization() const { return Quantization::from(node_.args[3]); }

 private:
  const Node& node_;
};

/// Empty unless a builtin or a declaration gives `id`.
std::optional<BuiltinNode> producer_of(const Graph& graph, ValueId id);
Quantization quantization_of(const Graph& graph, ValueId id);
/// The constant that `id` is or declares; else null.
const Constant* stored_constant(const Graph& graph, ValueId id);

}  // namespace pt2c::litert
