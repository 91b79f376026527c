#include "calibration/channel_groups.h"

#include <algorithm>
#include <map>

#include "base/text.h"
#include "ops/calls.h"
#include "ops/quantized/affine.h"

namespace pt2c {
namespace {

class Search {
 public:
  Search(const Graph& graph, const IntegerPlan& plan)
      : graph_(graph), plan_(plan), readers_(graph), uses_(graph.use_counts()) {}

  std::vector<ChannelGroup> run() {
    for (const NodeId id : graph_.main().nodes) {
      if (graph_[id].op->name == kObserve) add(graph_[id]);
    }
    for (Entry& entry : entries_) look_at_readers(entry);
    std::map<size_t, ChannelGroup> groups;
    for (size_t i = 0; i < entries_.size(); ++i) {
      ChannelGroup& group = groups[root_of(i)];
      group.members.push_back(entries_[i].member);
      if (entries_[i].writer != nullptr) group.writers.push_back(entries_[i].writer);
    }
    for (size_t i = 0; i < entries_.size(); ++i) {
      if (entries_[i].is_fixed) groups.erase(root_of(i));
    }
    std::vector<ChannelGroup> all;
    for (auto& [root, group] : groups) {
      const ChannelGroup::Member& first = group.members[0];
      group.channels = shape_of(first.observer->results[0])[first.axis].static_value().value_or(0);
      if (group.channels > 1) all.push_back(std::move(group));
    }
    return all;
  }

 private:
  struct Entry {
    ChannelGroup::Member member;
    size_t parent;
    const Node* writer = nullptr;
    bool is_fixed = false;
  };

  const Shape& shape_of(ValueId id) const { return graph_.type_of(id).shape; }

  size_t root_of(size_t entry) {
    while (entries_[entry].parent != entry)
      entry = entries_[entry].parent = entries_[entries_[entry].parent].parent;
    return entry;
  }

  /// Where it has its channels, if its weight can take factors for them.
  std::optional<int64_t> channel_axis(const Node& layer) const {
    if (!plan_.is_integer_layer(graph_, layer) ||
        (uses_[calls::Layer(layer.args).weight.value().index] > 1 && !is_gate(layer))) {
      return std::nullopt;
    }
    if (layer.op->name == "aten::linear") return std::ssize(shape_of(layer.results[0])) - 1;
    return calls::Convolution{layer.args}.is_transposed ? std::nullopt : std::optional(1);
  }

  /// Equal small constants are one value, though their layers have nothing to do with each other.
  bool is_gate(const Node& layer) const {
    const Shape& weight = shape_of(calls::Layer(layer.args).weight.value());
    return product(weight).is(weight[0]);
  }

  /// For a product whose second factor a layer makes for it alone, with one number for each
  /// channel: that layer.
  const Node* gate_of(const Node& node) const {
    if (node.op->name != "aten::mul.Tensor" || readers_.observer_of(node) == nullptr)
      return nullptr;
    const Node* observer = graph_.producer_of(node.args[1].value());
    if (observer == nullptr || observer->op->name != kObserve ||
        readers_.only(observer->results[0]) != &node)
      return nullptr;
    const Node* layer = graph_.producer_of(observer->args[0].value());
    const bool fits = layer != nullptr && channel_axis(*layer) == 1 && is_gate(*layer) &&
                      readers_.observer_of(*layer) == observer &&
                      shape_of(layer->results[0]).size() == 4 &&
                      shape_of(node.args[0].value()).size() == 4 &&
                      shape_of(node.args[0].value())[1].is(shape_of(layer->results[0])[1]);
    return fits ? layer : nullptr;
  }

  /// Scaling up to the largest channel takes nothing beyond an upper bound that it did not reach.
  bool passes_scales(const Node& clamp) const { return clamp_bounds(graph_, clamp).first == 0; }

  /// The operands whose channels the result has. Empty if it does not scale with them.
  std::vector<ValueId> carriers(const Node& node) const {
    const std::string_view op = node.op->name;
    std::vector<ValueId> operands;
    const bool is_sum = is_one_of(op, "aten::add.Tensor aten::sub.Tensor");
    if (is_sum || op == "aten::mul.Tensor") {
      operands = {node.args[0].value(), node.args[1].value()};
      const auto is_gate = [&](ValueId id) {
        const Node* source = graph_.producer_of(id);
        const ValueId raw =
            source != nullptr && source->op->name == kObserve ? source->args[0].value() : id;
        return !same(shape_of(id), shape_of(node.results[0])) ||
               graph_.constant_of(raw) != nullptr ||
               (graph_[raw].facts && graph_[raw].facts->largest_magnitude() <= 1);
      };
      if (!is_sum) operands = {operands[is_gate(operands[0]) ? 1 : 0]};
    } else if (keeps_scale(node) || (is_clamp(node) && passes_scales(node)) ||
               is_one_of(op, "aten::mean.dim aten::sum.dim_IntList aten::leaky_relu")) {
      for_each_value({node.args[0]}, [&](ValueId id) { operands.push_back(id); });
    }
    const bool are_observed =
        std::ranges::all_of(operands, [&](ValueId id) { return places_.contains(id.index); });
    return are_observed && readers_.observer_of(node) != nullptr ? operands
                                                                 : std::vector<ValueId>();
  }

  /// Where the result has what `operand` has along `axis`.
  std::optional<int64_t> axis_after(const Node& node, ValueId operand, int64_t axis) const {
    const std::string_view op = node.op->name;
    const Shape& from = shape_of(operand);
    const Shape& to = shape_of(node.results[0]);
    if (axis < 0 || op == "aten::split_with_sizes") return std::nullopt;
    if (op == "aten::permute") {
      const Ints axes = calls::Permute{node.args}.axes;
      return std::ranges::find(axes, axis) - axes.begin();
    }
    if (op == "aten::view") {
      for (int64_t other = 0; other < std::ssize(to); ++other) {
        if (to[other].is(from[axis]) && product({to.begin(), to.begin() + other})
                                            .is(product({from.begin(), from.begin() + axis})))
          return other;
      }
      return std::nullopt;
    }
    if (is_one_of(op, "aten::mean.dim aten::sum.dim_IntList")) {
      const calls::Reduction sum{node.args};
      if (std::ranges::count(sum.axes, axis) > 0) return std::nullopt;
      return sum.keeps_axes ? axis : axis - std::ranges::count_if(sum.axes, [=](int64_t each) {
                                       return each < axis;
                                     });
    }
    const bool mixes_last_axes = contains(op, "2d") || op == "aten::constant_pad_nd";
    if (from.size() != to.size() || !from[axis].is(to[axis]) ||
        (mixes_last_axes && (axis != 1 || to.size() != 4)) ||
        (op == "aten::constant_pad_nd" && calls::Pad{node.args}.amounts.items().size() > 4)) {
      return std::nullopt;
    }
    return axis;
  }

  void add(const Node& observer) {
    const size_t index = entries_.size();
    Entry entry{{&observer, -1}, index};
    const ValueId raw = observer.args[0].value();
    const Node* source = readers_.only(raw) == &observer ? graph_.producer_of(raw) : nullptr;
    bool is_passed = true;
    if (source != nullptr && is_clamp(*source) &&
        !places_.contains(source->args[0].value().index)) {
      is_passed = passes_scales(*source);
      source = graph_.producer_of(source->args[0].value());
    }
    if (source != nullptr && readers_.observer_of(*source) != &observer) source = nullptr;
    if (source != nullptr && gate_of(*source) != nullptr) source = gate_of(*source);
    const std::vector<ValueId> operands =
        source != nullptr ? carriers(*source) : std::vector<ValueId>();
    if (source != nullptr && plan_.is_integer_layer(graph_, *source)) {
      entry.member.axis = channel_axis(*source).value_or(-1);
      entry.writer = source;
    } else if (operands.empty()) {
      // It is computed in floats, or else by an integer kernel that mixes up the scales.
      const Node* maker = graph_.producer_of(raw);
      const bool is_float = graph_.constant_of(raw) == nullptr && !plan_.avoids_floats &&
                            (maker == nullptr || !(places_.contains(first_operand(*maker).index) &&
                                                   is_kernel(*maker))) &&
                            (maker == nullptr || maker->op->name != "aten::_to_copy");
      for (const Node* reader : readers_.of(observer.results[0])) {
        if (is_float) entry.member.axis = channel_axis(*reader).value_or(entry.member.axis);
      }
      entry.member.is_scaled = is_passed = true;
    }
    for (const ValueId operand : operands) {
      const size_t other = places_.at(operand.index);
      const int64_t axis = axis_after(*source, operand, entries_[other].member.axis).value_or(-1);
      is_passed = is_passed && axis >= 0 && (operand == operands[0] || axis == entry.member.axis);
      entry.member.axis = axis;
    }
    entry.is_fixed = !is_passed || entry.member.axis < 0;
    entries_.push_back(entry);
    for (const ValueId operand : operands)
      entries_[root_of(places_.at(operand.index))].parent = index;
    places_[observer.results[0].index] = index;
  }

  /// Whether a runtime would fuse it with the quantisation on both its sides.
  bool is_kernel(const Node& node) const {
    const bool is_observed = std::ranges::any_of(node.results, [&](ValueId id) {
      const Node* reader = readers_.only(id);
      return reader != nullptr && reader->op->name == kObserve;
    });
    return (is_observed || readers_.observer_of(node) != nullptr) &&
           (keeps_scale(node) || is_clamp(node) ||
            is_one_of(
                node.op->name,
                "aten::add.Tensor aten::sub.Tensor aten::mul.Tensor aten::mean.dim aten::sigmoid"));
  }

  void look_at_readers(Entry& entry) const {
    ChannelGroup::Member& member = entry.member;
    const ValueId id = member.observer->results[0];
    member.is_restored = readers_.escapes(id);
    for (const Node* reader : readers_.of(id)) {
      if (plan_.is_integer_layer(graph_, *reader)) {
        member.layers.push_back(reader);
        entry.is_fixed = entry.is_fixed || channel_axis(*reader) != member.axis;
        continue;
      }
      if (const Node* gate = gate_of(*reader)) {
        entry.is_fixed = entry.is_fixed || reader->args[0].value() != id || member.axis != 1;
        member.carriers.push_back(reader);
        member.gates.push_back(gate);
        continue;
      }
      const std::vector<ValueId> carried = carriers(*reader);
      if (std::ranges::count(carried, id) == std::ranges::count(readers_.of(id), reader)) {
        member.carriers.push_back(reader);
        continue;
      }
      member.is_restored = true;
      entry.is_fixed = entry.is_fixed || is_kernel(*reader) || !carried.empty();
    }
    entry.is_fixed = entry.is_fixed || (member.is_restored && plan_.avoids_floats);
  }

  const Graph& graph_;
  const IntegerPlan& plan_;
  Readers readers_;
  std::vector<uint32_t> uses_;
  std::vector<Entry> entries_;
  /// By the index of an observer's result.
  std::map<uint32_t, size_t> places_;
};

}  // namespace

std::vector<ChannelGroup> channel_groups(const Graph& graph, const IntegerPlan& plan) {
  return Search(graph, plan).run();
}

}  // namespace pt2c
