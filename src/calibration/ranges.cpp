#include "calibration/ranges.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <mutex>

#include "base/halves.h"
#include "base/text.h"
#include "kernels/matrices.h"
#include "ops/quantized/affine.h"
#include "pt2c/error.h"

namespace pt2c {
namespace {

/// How often each value occurs, by its first 16 bits. So it needs no range beforehand.
class Histogram {
 public:
  void add(const Arrays& values, float floor) {
    std::mutex mutex;
    in_parts(std::ssize(values), 1 + (1 << 16) / (values[0].numel() + 1),
             [&](int64_t first, int64_t count) {
               // Runs of zeros would wait for one counter.
               std::vector<uint32_t> counts(kWays << 16);
               for (const Array& x : std::span(values).subspan(first, count)) {
                 const auto* bits = x.data<uint32_t>();
                 for (int64_t i = 0; i < x.numel(); ++i)
                   ++counts[(bits[i] >> 16) * kWays + i % kWays];
               }
               const std::lock_guard lock(mutex);
               for (uint32_t bin = 0; bin < 1 << 16; ++bin) {
                 const double total = 0.0 + counts[bin * kWays] + counts[bin * kWays + 1];
                 if (total > 0)
                   counts_[finite(std::max(from_bfloat16(static_cast<uint16_t>(bin)), floor))] +=
                       total;
               }
             });
  }

  bool is_finite() const { return is_finite_; }
  double lowest() const {
    return counts_.empty() ? 0 : std::min(counts_.begin()->first * kBinWidth, 0.0);
  }
  double highest() const {
    return counts_.empty() ? 0 : std::max(counts_.rbegin()->first * kBinWidth, 0.0);
  }

  /// The sum of the squared errors, with this range in `steps` steps.
  double error(double low, double high, double steps) const {
    // Other inputs reach further than the samples.
    constexpr double kClippingWeight = 2.0;
    const double rounding = std::pow((high - low) / steps, 2) / 12;
    double total = 0;
    for (const auto& [x, count] : counts_) {
      const double beyond = x - std::clamp<double>(x, low, high);
      total += x == 0 ? 0 : count * (rounding + kClippingWeight * beyond * beyond);
    }
    return total;
  }

 private:
  static constexpr size_t kWays = 2;
  static constexpr double kBinWidth = 1 + 0x1p-7;

  float finite(float x) {
    is_finite_ = is_finite_ && std::isfinite(x);
    return std::isfinite(x) ? x : 0;
  }

  std::map<float, double> counts_;
  bool is_finite_ = true;
};

/// Observers that share a quantiser.
struct Group {
  Histogram seen;
  std::optional<Quantizer> fixed;
  bool is_output = false;
  bool is_constant = true;
  /// Whether each sample gives just one value for each channel, and so says little of its range.
  bool is_pooled = true;
  /// What no input can take it beyond.
  double low = 0;
  double high = 0;
};

Quantizer spanning(double low, double high, DType dtype) {
  const int64_t least = integer_min(dtype);
  const int64_t most = integer_max(dtype);
  if (high - low < 1e-20) high = 1;
  if (dtype == DType::Int16)
    return {static_cast<float>(std::max(-low, high) / static_cast<double>(most)), 0, least, most,
            dtype};
  const double scale = static_cast<float>((high - low) / static_cast<double>(most - least));
  return {scale, least + std::llround(-low / scale), least, most, dtype};
}

Quantizer best_for(const Group& group, DType dtype) {
  if (group.is_constant)
    return spanning(std::max(group.seen.lowest(), group.low),
                    std::min(group.seen.highest(), group.high), dtype);
  // To clip an output would make equals of its best scores. With 16 bits, room costs little.
  const double room = dtype == DType::Int16 ? 2
                      : group.is_pooled     ? 1.5
                      : group.is_output     ? 1.25
                                            : 1;
  const double lowest = std::max(group.seen.lowest() * room, group.low);
  const double highest = std::min(group.seen.highest() * room, group.high);
  double ends[] = {lowest, highest};
  double least = group.seen.error(lowest, highest, 255);
  for (int side = 1; room == 1 && side < 4; ++side) {
    double trial[] = {ends[0], ends[1]};
    for (double share = 0.96; share > 0.1 && ends[side % 2] != 0; share *= 0.96) {
      trial[side % 2] = share * (side % 2 == 0 ? lowest : highest);
      const double error = group.seen.error(trial[0], trial[1], 255);
      if (error > 2 * least) break;
      if (error < least) std::tie(least, ends[side % 2]) = std::pair(error, trial[side % 2]);
    }
  }
  return spanning(ends[0], ends[1], dtype);
}

/// What a kernel prescribes for its result, or what holds pixels exactly.
std::optional<Quantizer> prescribed(const Graph& graph, const Node* source, DType dtype) {
  if (source == nullptr) return std::nullopt;
  const auto with = [&](double narrow_scale, int64_t zero, double wide_scale) {
    const bool is_wide = dtype == DType::Int16;
    return Quantizer{is_wide ? wide_scale : narrow_scale, is_wide ? 0 : zero, integer_min(dtype),
                     integer_max(dtype), dtype};
  };
  const std::string_view op = source->op->name;
  if (op == "aten::_to_copy" && graph.dtype_of(source->args[0].value()) == DType::UInt8)
    return with(1, INT8_MIN, 0x1p-7);
  if (is_one_of(op, "aten::sigmoid aten::_softmax")) return with(0x1p-8, INT8_MIN, 0x1p-15);
  return op == "aten::tanh" ? std::optional(with(0x1p-7, 0, 0x1p-15)) : std::nullopt;
}

/// For each observer, by its result: the first one whose scale it must have.
std::map<uint32_t, uint32_t> leaders_of(const Graph& graph) {
  std::map<uint32_t, uint32_t> parents;
  const auto root_of = [&](uint32_t index) {
    while (parents[index] != index) index = parents[index] = parents[parents[index]];
    return index;
  };
  for (const NodeId id : graph.main().nodes) {
    if (graph[id].op->name != kObserve) continue;
    const uint32_t own = graph[id].results[0].index;
    parents[own] = own;
    const Node* source = graph.producer_of(graph[id].args[0].value());
    if (source == nullptr || !keeps_scale(*source)) continue;
    for_each_value({source->args[0]}, [&](ValueId operand) {
      if (!parents.contains(operand.index)) return;
      const auto [first, second] = std::pair(root_of(operand.index), root_of(own));
      parents[std::max(first, second)] = std::min(first, second);
    });
  }
  for (auto& [index, parent] : parents) parent = root_of(index);
  return parents;
}

/// For each value, whether a layer is still to come after it.
std::vector<bool> before_layers(const Graph& graph) {
  std::vector<bool> is_inner(graph.value_count());
  for (auto id = graph.main().nodes.rbegin(); id != graph.main().nodes.rend(); ++id) {
    const Node& node = graph[*id];
    if (is_layer(node) ||
        std::ranges::any_of(node.results, [&](ValueId each) { return is_inner[each.index]; }))
      for_each_value(node.args, [&](ValueId operand) { is_inner[operand.index] = true; });
  }
  return is_inner;
}

}  // namespace

Quantizers choose_quantizers(const Program& program, const IntegerPlan& plan,
                             const Calls& samples) {
  const Graph& graph = program.graph;
  const std::map<uint32_t, uint32_t> leaders = leaders_of(graph);
  const std::vector<bool> is_inner = before_layers(graph);
  std::map<uint32_t, Group> groups;
  size_t left = leaders.size();
  for (Execution calls(program, samples); left > 0; calls.advance()) {
    const Node& node = calls.next();
    if (node.op->name != kObserve) continue;
    --left;
    const ValueId raw = node.args[0].value();
    const uint32_t leader = leaders.at(node.results[0].index);
    const Node* source = graph.producer_of(raw);
    Group& group = groups[leader];
    group.is_output = group.is_output || !is_inner[node.results[0].index];
    if (source != nullptr && keeps_scale(*source) && leader != node.results[0].index &&
        leaders.contains(first_operand(*source).index)) {
      continue;
    }
    // Where values are joined, one that is prescribed a range must make do with that of all.
    const std::optional<Quantizer> own = prescribed(graph, source, plan.dtype);
    const Arrays values = calls.values_of(raw);
    const auto is_held = [&](float x) {
      return group.fixed->code_of(x) > group.fixed->low &&
             group.fixed->code_of(x) < group.fixed->high;
    };
    if (leader == node.results[0].index) group.fixed = own;
    if (group.fixed && !own &&
        !(source == nullptr &&
          std::ranges::all_of(values[0].floats(), [&](float x) { return x == 0 || is_held(x); })))
      group.fixed.reset();
    if (group.fixed && own && own->scale != group.fixed->scale) group.fixed.reset();
    const auto floor = static_cast<float>(node.args[1].real());
    const Facts facts = graph[raw].facts.value_or(Facts());
    group.low = std::min(group.low, std::max<double>(facts.low, floor));
    group.high = std::max(group.high, facts.high);
    group.is_constant = group.is_constant && graph.constant_of(raw) != nullptr;
    group.is_pooled =
        group.is_pooled && values[0].rank() > 1 && count_of(values[0].sizes(), 2) == 1;
    group.seen.add(values, floor);
    if (group.seen.is_finite()) continue;
    throw Error(
        fmt::format("on the samples, {} has a NaN or an infinity, and so cannot be quantised",
                    node.origin != nullptr ? node.origin->name : "a value"),
        "check the samples, or leave its layer in float with --keep");
  }
  Quantizers quantizers;
  for (const auto& [leader, group] : groups)
    quantizers[leader] = group.fixed ? *group.fixed : best_for(group, plan.dtype);
  for (const auto& [index, leader] : leaders) quantizers[index] = quantizers.at(leader);
  return quantizers;
}

Array fake_quantized(const Array& x, const Quantizer& quantizer) {
  constexpr float kRounder = 0x1.8p23F;
  const Array y(DType::Float32, x.sizes());
  std::ranges::transform(
      x.floats(), y.data<float>(),
      [scale = static_cast<float>(quantizer.scale),
       inverse = static_cast<float>(1 / quantizer.scale),
       low = static_cast<float>(quantizer.low - quantizer.zero),
       high = static_cast<float>(quantizer.high - quantizer.zero)](float each) {
        return (std::min(high, std::max(low, each * inverse)) + kRounder - kRounder) * scale;
      });
  return y;
}

}  // namespace pt2c
