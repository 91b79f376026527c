#include "formats/executorch/edge/bounds.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "formats/executorch/edge/codes.h"
#include "ir/dimension_names.h"
#include "ops/core/control.h"
#include "pt2c/error.h"
#include "sym/interval.h"

namespace pt2c::edge {
namespace {

/// The runtime holds a size in 32 bits.
constexpr int64_t kLargestSize = INT32_MAX;
/// Far more than any device has, and far less than would overflow.
constexpr double kLargestBytes = 0x1p46;

int64_t saturated(double value) {
  constexpr auto kLimit = static_cast<double>(int64_t{1} << 53);
  if (value >= kLimit) return Interval::kUnbounded;
  return value <= -kLimit ? -Interval::kUnbounded : static_cast<int64_t>(value);
}

Interval times(Interval a, Interval b) {
  const auto product = [](int64_t x, int64_t y) {
    return saturated(static_cast<double>(x) * static_cast<double>(y));
  };
  const auto [low, high] = std::minmax(
      {product(a.min, b.min), product(a.min, b.max), product(a.max, b.min), product(a.max, b.max)});
  return {low, high};
}

Interval plus(Interval a, Interval b) {
  const auto sum = [](int64_t x, int64_t y, int64_t outward) {
    if (x == outward || y == outward) return outward;
    return saturated(static_cast<double>(x) + static_cast<double>(y));
  };
  return {sum(a.min, b.min, -Interval::kUnbounded), sum(a.max, b.max, Interval::kUnbounded)};
}

Finding unbounded(const Atom& symbol, const Origin* origin) {
  if (symbol.place.empty()) {
    return {
        kUnboundedSize,
        fmt::format("the size {} is computed at run time, and has no upper bound", symbol.name),
        origin,
        {"ExecuTorch plans memory ahead, for the largest sizes"},
        fmt::format("give one with --max-dim {}=N, or with torch._check(size <= N) in the model",
                    symbol.name)};
  }
  return {
      kUnboundedSize,
      fmt::format("the dimension {} ({}) has no upper bound", symbol.place, symbol.name),
      origin,
      {"ExecuTorch plans memory ahead, for the largest sizes"},
      fmt::format("give one with --max-dim {}=N, or export with Dim(..., max=N)", symbol.place)};
}

}  // namespace

Bounds::Bounds(const Program& program, const std::vector<DimensionLimit>& limits) {
  for (const DimensionLimit& each : limits) apply(each, program);
  for (const ValueId input : program.graph.main().inputs)
    check(program.graph.type_of(input), nullptr);
  visit(program.graph, Graph::kMain);
}

Ints Bounds::largest(const Shape& shape) const {
  Ints sizes;
  for (const Dim size : shape) sizes.push_back(std::max<int64_t>(range(size).max, 0));
  return sizes;
}

Interval Bounds::range(Dim size) const {
  if (limits_.empty()) return size.range();
  Interval total{0, 0};
  for (const Term& term : terms_of(size)) {
    Interval part{term.coefficient, term.coefficient};
    for (const Atom* factor : term.factors) part = times(part, range(*factor));
    total = plus(total, part);
  }
  return total;
}

Interval Bounds::range(const Atom& atom) const {
  if (atom.kind != Atom::Kind::Symbol) return range_of(atom.kind, range(atom.lhs), range(atom.rhs));
  const auto found = limits_.find(&atom);
  return {atom.range.min, found == limits_.end() ? atom.range.max : found->second};
}

void Bounds::limit(const Atom& symbol, int64_t most) {
  if (most < range(symbol).max) limits_[&symbol] = most;
}

void Bounds::apply(const DimensionLimit& wanted, const Program& program) {
  const auto [size, symbol, factor, offset] =
      dimension_named(wanted.dimension, program, "--max-dim");
  const Interval allowed{std::max<int64_t>(size.range().min, 1),
                         std::min(size.range().max, kLargestSize)};
  if (wanted.largest < allowed.min || wanted.largest > allowed.max) {
    throw Error(fmt::format("--max-dim: {} cannot be {}, since it lies from {} to {}",
                            printable(wanted.dimension), wanted.largest, allowed.min, allowed.max));
  }
  limit(*symbol, (wanted.largest - offset) / factor);
}

void Bounds::visit(const Graph& graph, BlockId block) {
  for (const NodeId id : graph[block].nodes) {
    const Node& node = graph[id];
    for (const Arg& arg : node.args) {
      if (arg.block()) visit(graph, arg.block());
    }
    learn(graph, node);
    for (const ValueId result : node.results) check(graph.type_of(result), node.origin);
  }
}

/// A size that depends on data is bounded by the operand's, which only the user may have bounded.
void Bounds::learn(const Graph& graph, const Node& node) {
  const auto shape_of = [&](const Arg& arg) { return graph.type_of(arg.value()).shape; };
  const auto bound = [&](Dim size, Dim most) {
    const Atom* symbol = size.as_symbol();
    if (symbol != nullptr && symbol->place.empty() && range(*symbol).max > kLargestSize)
      limit(*symbol, range(most).max);
  };
  if (node.op->name == "aten::nonzero") {
    bound(shape_of(node.results[0])[0], product(shape_of(node.args[0])));
  } else if (node.op->name == "aten::slice_copy.Tensor") {
    const auto axis = static_cast<size_t>(node.args[1].dim().constant_term());
    bound(shape_of(node.results[0])[axis], shape_of(node.args[0])[axis]);
  } else if (node.op->name == "aten::index_select") {
    const auto axis = static_cast<size_t>(node.args[1].dim().constant_term());
    bound(shape_of(node.results[0])[axis], product(shape_of(node.args[2])));
  } else if (node.op->name == "aten::index.Tensor") {
    // The last index is never None, and those before it broadcast with it.
    const Args& indices = node.args[1].items();
    const Shape result = shape_of(node.results[0]);
    const Shape index = shape_of(indices.back());
    const size_t after = shape_of(node.args[0]).size() - indices.size();
    if (!index.empty() && !index.back().is_static())
      bound(result[result.size() - 1 - after], index.back());
  } else if (node.op->name == "aten::view_copy") {
    const Shape result = shape_of(node.results[0]);
    for (size_t axis = 0; axis < result.size(); ++axis) {
      Shape others = result;
      others[axis] = 1;
      if (const Dim rest = product(others); rest.is_static() && !rest.is(0))
        bound(result[axis], product(shape_of(node.args[0])) / rest);
    }
  } else if (node.op->name == kIf) {
    for (size_t i = 0; i < node.results.size(); ++i) {
      const Shape a = shape_of(graph[node.args[1].block()].outputs[i]);
      const Shape b = shape_of(graph[node.args[2].block()].outputs[i]);
      for (size_t axis = 0; axis < a.size(); ++axis)
        bound(shape_of(node.results[i])[axis], max(a[axis], b[axis]));
    }
  }
}

void Bounds::check(const Type& type, const Origin* origin) {
  double bytes = info(type.dtype).bytes;
  bool is_explained = false;
  bool fits = true;
  for (const Dim size : type.shape) {
    const int64_t most = range(size).max;
    bytes *= static_cast<double>(std::max<int64_t>(most, 1));
    if (most <= kLargestSize) continue;
    fits = false;
    for (const Atom* symbol : symbols_in(size)) {
      if (range(*symbol).max <= kLargestSize) continue;
      is_explained = true;
      // A size that depends on data may lack a bound only because an input does.
      const bool follows = symbol->place.empty() && !reported_.empty();
      if (follows || std::count(reported_.begin(), reported_.end(), symbol) > 0) continue;
      reported_.push_back(symbol);
      findings_.push_back(unbounded(*symbol, origin));
    }
  }
  if (is_explained || (fits && bytes <= kLargestBytes)) return;
  findings_.push_back(
      {kUnboundedSize,
       fmt::format("a tensor of {} can be too large for ExecuTorch", to_string(type)),
       origin,
       {},
       static_sizes(type.shape) ? "" : "bound its dimensions with --max-dim"});
}

}  // namespace pt2c::edge
