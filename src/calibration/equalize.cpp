#include "calibration/equalize.h"

#include <algorithm>
#include <numeric>

#include "base/parallel.h"
#include "calibration/channel_groups.h"
#include "kernels/matrices.h"
#include "ops/calls.h"
#include "ops/ops.h"
#include "ops/quantized/affine.h"
#include "ops/quantized/grouped.h"

namespace pt2c {
namespace {

using Floats = std::vector<float>;
using Member = ChannelGroup::Member;

/// Of one value, for each channel.
struct Channels {
  Floats low, high, mean, variance;
  /// How far from 0 other inputs than the samples may take it.
  Floats reach = {};
};

Channels channels_of(const Arrays& values, int64_t axis, float floor) {
  const int64_t count = values[0].size(axis);
  Channels all{Floats(count, INFINITY), Floats(count, -INFINITY), Floats(count), Floats(count)};
  in_parts(count, 8, [&](int64_t first, int64_t length) {
    std::vector<double> sums(count);
    std::vector<double> squares(count);
    double places = 1e-9;
    for (const Array& x : values) {
      const int64_t run = count_of(x.sizes(), axis + 1);
      places += static_cast<double>(x.numel()) / static_cast<double>(count);
      for (int64_t start = 0; start < x.numel(); start += count * run) {
        for (int64_t channel = first; channel < first + length; ++channel) {
          float low = all.low[channel], high = all.high[channel], sum = 0, square = 0;
          for (const float given : x.floats().subspan(start + channel * run, run)) {
            const float each = std::max(floor, given);
            low = std::min(low, each);
            high = std::max(high, each);
            sum += each;
            square += each * each;
          }
          std::tie(all.low[channel], all.high[channel]) = std::pair(low, high);
          sums[channel] += sum;
          squares[channel] += square;
        }
      }
    }
    for (int64_t channel = first; channel < first + length; ++channel) {
      const double mean = sums[channel] / places;
      all.mean[channel] = static_cast<float>(mean);
      all.variance[channel] =
          static_cast<float>(std::max(squares[channel] / places - mean * mean, 0.0));
    }
  });
  return all;
}

/// `unclamped` tells of a channel that no sample has got past a ReLU, too.
Floats reach_of(const Channels& unclamped, float floor) {
  constexpr float kMargin = 2.5F;
  Floats reach;
  for (size_t c = 0; c < unclamped.mean.size(); ++c) {
    const float mean = unclamped.mean[c];
    const float spread = kMargin * std::max(unclamped.high[c] - mean, mean - unclamped.low[c]);
    reach.push_back(std::max(mean + spread, -std::max(mean - spread, floor)));
  }
  return reach;
}

/// A layer's weight, with the taps of each pair of channels taken together.
class Links {
 public:
  Links(const Graph& graph, const Node& layer, int largest_weight) {
    const Array weight(*graph.constant_of(calls::Layer(layer.args).weight.value()));
    rows_ = weight.size(0);
    columns_ = weight.size(1);
    taps_ = count_of(weight.sizes(), 2);
    groups_ = weight.rank() > 2 ? calls::Convolution{layer.args}.groups.constant_term() : 1;
    steps_ = static_cast<float>(groups_ > 1 && columns_ == 1 ? 127 : largest_weight);
    largest_.resize(rows_ * columns_);
    powers.resize(columns_ * groups_);
    const float* next = weight.data<float>();
    for (int64_t row = 0; row < rows_; ++row) {
      for (int64_t column = 0; column < columns_; ++column) {
        for (int64_t tap = 0; tap < taps_; ++tap, ++next) {
          largest_[row * columns_ + column] =
              std::max(largest_[row * columns_ + column], std::fabs(*next));
          powers[first_channel(row) + column] += *next * *next;
        }
      }
    }
  }

  /// What the rounding of the weights adds to the variances of all results.
  double noise(const Floats& scales, const Floats& variance) const {
    std::vector<double> inputs(groups_);
    for (size_t c = 0; c < scales.size(); ++c)
      inputs[c / columns_] += variance[c] / (scales[c] * scales[c]);
    double total = 0;
    for (int64_t row = 0; row < rows_; ++row) {
      float most = 0;
      for (int64_t column = 0; column < columns_; ++column)
        most =
            std::max(most, largest_[row * columns_ + column] * scales[first_channel(row) + column]);
      total += std::pow(most / steps_, 2) / 12 * inputs[first_channel(row) / columns_];
    }
    return total * static_cast<double>(taps_);
  }

  /// For each input channel, the sum of the squares of its weights.
  Floats powers;

 private:
  int64_t first_channel(int64_t row) const { return row / (rows_ / groups_) * columns_; }

  int64_t rows_, columns_, taps_, groups_;
  float steps_;
  Floats largest_;
};

/// The expected share of noise in what is computed from a member, whose channels count by `powers`.
double noise_share(const Channels& x, const Floats& scales, const Floats& powers, double steps,
                   double weight_noise) {
  float low = 0, high = 0;
  double signal = 1e-30, gain = 0;
  for (size_t c = 0; c < scales.size(); ++c) {
    low = std::min(low, x.low[c] / scales[c]);
    high = std::max(high, x.high[c] / scales[c]);
    signal += double{powers[c]} * x.variance[c];
    gain += double{powers[c]} * scales[c] * scales[c];
  }
  return (std::pow((high - low) / steps, 2) / 12 * gain + weight_noise) / signal;
}

/// What each channel is divided by. Empty if it is best left alone.
Floats best_scales(const Graph& graph, const ChannelGroup& group, const IntegerPlan& plan,
                   const std::map<const Node*, Channels>& seen) {
  Floats shares(group.channels, 1.0F / 64);
  for (const Member& member : group.members) {
    const Channels& x = seen.at(member.observer);
    const float most = std::max(-std::ranges::min(x.low), std::ranges::max(x.high));
    for (size_t c = 0; c < shares.size() && std::isnormal(most); ++c)
      shares[c] = std::max(shares[c], std::min(x.reach[c] / most, 1.0F));
  }
  std::vector<Floats> candidates;
  for (const float strength : {0.0F, 0.3F, 0.5F, 0.75F, 1.0F}) {
    Floats& scales = candidates.emplace_back();
    for (const float share : shares) scales.push_back(std::pow(share, strength));
  }
  // Later columns make up for most of a weight's rounding.
  constexpr double kUncompensated = 0.3;
  const double steps = plan.dtype == DType::Int8 ? 255 : 65535;
  std::vector<double> noise(candidates.size());
  bool needs_product = false;
  for (const Member& member : group.members) {
    const Channels& x = seen.at(member.observer);
    needs_product = needs_product || member.is_scaled || member.is_restored;
    for (const Node* layer : member.layers) {
      const Links links(graph, *layer, plan.largest_weight);
      for (size_t i = 0; i < noise.size(); ++i) {
        noise[i] += noise_share(x, candidates[i], links.powers, steps,
                                kUncompensated * links.noise(candidates[i], x.variance));
      }
    }
    for (size_t i = 0; i < noise.size() && member.layers.empty(); ++i)
      noise[i] += noise_share(x, candidates[i], Floats(group.channels, 1), steps, 0);
  }
  const auto best = std::ranges::min_element(noise);
  // A channel that is scaled up may be clipped, and a product takes time.
  const double worthwhile = needs_product ? 0.5 : 0.6;
  return *best < worthwhile * noise[0] ? candidates[best - noise.begin()] : Floats();
}

Floats inverses(Floats scales) {
  for (float& each : scales) each = 1 / each;
  return scales;
}

Tensor times(Tensor x, const Floats& factors, int64_t axis) {
  const Constant vector = Array::of(factors, {std::ssize(factors)}).to_constant();
  return x * along(Builder::current().constant(vector), axis, x.rank());
}

Constant with_scaled_inputs(const Constant& weight, const Floats& scales) {
  if (weight.sizes[1] == std::ssize(scales)) return weight.scaled(1, scales);
  const Array values(weight);
  const int64_t taps = count_of(weight.sizes, 2);
  const int64_t group_size = values.numel() / (std::ssize(scales) / weight.sizes[1]);
  for (int64_t i = 0; i < values.numel(); ++i)
    values.floats()[i] *= scales[i / group_size * weight.sizes[1] + i / taps % weight.sizes[1]];
  return values.to_constant();
}

class Scaling {
 public:
  void add(const ChannelGroup& group, Floats scales) {
    const Floats* kept = &scales_.emplace_back(std::move(scales));
    for (const Node* layer : group.writers) results_[layer] = kept;
    for (const Member& member : group.members) {
      observers_[member.observer] = {&member, kept};
      for (const Node* layer : member.layers) inputs_[layer] = kept;
      for (const Node* gate : member.gates) gates_[gate] = kept;
      for (const auto* readers : {&member.layers, &member.carriers}) {
        for (const Node* reader : *readers)
          scaled_reads_.emplace(reader, member.observer->results[0].index);
      }
    }
  }

  std::optional<Tensors> replace(const Graph& graph, const Node& node, Args args) {
    if (const auto found = observers_.find(&node); found != observers_.end()) {
      const auto [member, scales] = found->second;
      const Tensor given = tensor_of(args[0]);
      const Tensor x = member->is_scaled ? times(given, inverses(*scales), member->axis) : given;
      const Tensor y =
          primitive(kObserve, {x, args[1].real() / std::ranges::min(*scales)}, x.type());
      const Tensor restored = member->is_restored ? times(y, *scales, member->axis) : y;
      scaled_[restored.id().index] = {node.results[0].index, y};
      return Tensors{restored};
    }
    const Args given = args;
    for (Arg& arg : args) {
      arg.replace_leaves([&](Arg& leaf) {
        const auto found = scaled_.find(leaf.value().index);
        if (found != scaled_.end() && scaled_reads_.contains({&node, found->second.first}))
          leaf = found->second.second;
      });
    }
    if (is_layer(node)) scale_weights(node, calls::Layer(args));
    if (args == given) return std::nullopt;
    Types types;
    for (const ValueId result : node.results) types.push_back(graph.type_of(result));
    return primitive_many(node.op->name, args, types);
  }

 private:
  void scale_weights(const Node& node, calls::Layer<Args> layer) const {
    const auto change = [](Arg& operand, auto scaled) {
      if (operand.value())
        operand = constant_like(tensor_of(operand), scaled(constant_of(tensor_of(operand))));
    };
    if (const auto found = inputs_.find(&node); found != inputs_.end())
      change(layer.weight,
             [&](const Constant& x) { return with_scaled_inputs(x, *found->second); });
    for (Arg* operand : {&layer.weight, &layer.bias}) {
      if (const auto found = results_.find(&node); found != results_.end())
        change(*operand, [&](const Constant& x) { return x.scaled(0, inverses(*found->second)); });
      if (const auto found = gates_.find(&node); found != gates_.end())
        change(*operand, [&](const Constant& x) { return x.scaled(0, *found->second); });
    }
  }

  std::deque<Floats> scales_;
  std::map<const Node*, const Floats*> inputs_, results_, gates_;
  std::map<const Node*, std::pair<const Member*, const Floats*>> observers_;
  /// A node, and the index of a member that it takes scaled.
  std::set<std::pair<const Node*, uint32_t>> scaled_reads_;
  /// By the index of what stands for a member in the new graph: that member's, and its scaled form.
  std::map<uint32_t, std::pair<uint32_t, Tensor>> scaled_;
};

}  // namespace

Lowered equalize_channels(const Program& program, const IntegerPlan& plan, const Calls& samples,
                          const Target& canonical) {
  const Graph& graph = program.graph;
  const std::vector<ChannelGroup> groups = channel_groups(graph, plan);
  std::map<const Node*, int64_t> axes;
  for (const ChannelGroup& group : groups) {
    for (const Member& member : group.members) axes[member.observer] = member.axis;
  }
  const Readers readers(graph);
  std::map<const Node*, Channels> seen;
  std::map<const Node*, Channels> unclamped;
  for (Execution calls(program, samples); seen.size() < axes.size(); calls.advance()) {
    const Node& node = calls.next();
    const Node* observer = is_clamp(node) ? readers.observer_of(node) : &node;
    if (!axes.contains(observer)) continue;
    const auto floor = static_cast<float>(observer->args[1].real());
    Channels x = channels_of(calls.values_of(node.args[0].value()), axes[observer], floor);
    const auto before = unclamped.find(observer);
    x.reach = before != unclamped.end() ? reach_of(before->second, 0) : reach_of(x, floor);
    (observer == &node ? seen : unclamped)[observer] = std::move(x);
  }
  std::vector<Floats> scales(groups.size());
  run_in_parallel(groups.size(), SIZE_MAX,
                  [&](size_t i) { scales[i] = best_scales(graph, groups[i], plan, seen); });
  Scaling scaling;
  for (size_t i = 0; i < groups.size(); ++i) {
    if (!scales[i].empty()) scaling.add(groups[i], std::move(scales[i]));
  }
  return rewrite(program, canonical, {.node = [&](const Node& node, const Args& args) {
                   return scaling.replace(graph, node, args);
                 }});
}

}  // namespace pt2c
