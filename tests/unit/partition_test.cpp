#include "pt2c/partition.h"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <array>
#include <map>
#include <random>
#include <set>

#include "ir/text_form.h"

namespace pt2c {
namespace {

/// Quantised operators on earlier results, and the edges among all their nodes.
class Network {
 public:
  Network() { conversion("v0", "quantize", "x"); }

  size_t size() const { return size_; }
  const std::vector<std::pair<std::string, std::string>>& edges() const { return edges_; }

  /// Where `shares` is set, it uses a dequantize that an earlier operator has, if there is one.
  void add(std::string_view op, const std::vector<size_t>& operands, bool shares = false) {
    const std::string name = fmt::format("op{}", size_);
    std::string arguments;
    for (const size_t operand : operands) {
      std::string& values = dequantized_[operand];
      if (values.empty() || !shares) {
        values = fmt::format("dq{}", edges_.size());
        conversion(values, "dequantize", fmt::format("v{}", operand));
      }
      arguments += (arguments.empty() ? "%" : ", %") + values;
      edges_.emplace_back(values, name);
    }
    text_ += fmt::format("%{}: float32[4] = aten::{}({})\n", name, op, arguments);
    conversion(fmt::format("v{}", size_), "quantize", name);
    text_ += fmt::format("output %v{}\n", size_++);
  }

  PartitionResult partitioned() const {
    return partition(Model(std::make_shared<Program>(parse_program(text_))), "neutron");
  }

 private:
  void conversion(const std::string& name, std::string_view op, const std::string& from) {
    text_ += fmt::format(
        "%{}: {}[4] = quantized_decomposed::{}_per_tensor(%{}, 0.5, 0, -128, 127, int8)\n", name,
        op == "quantize" ? "int8" : "float32", op, from);
    edges_.emplace_back(from, name);
  }

  std::string text_ = "input %x: float32[4]\n";
  size_t size_ = 1;
  std::map<size_t, std::string> dequantized_;
  std::vector<std::pair<std::string, std::string>> edges_;
};

Network random_network(uint32_t seed) {
  std::mt19937 random(seed);
  Network network;
  for (size_t count = 3 + random() % 25; count > 0; --count) {
    const auto recent = [&] {
      return network.size() - 1 - random() % std::min<size_t>(network.size(), 5);
    };
    // Of each arity one that Neutron has and one that it lacks, and a no-op.
    static constexpr std::array kOperators{"add.Tensor", "atan2", "tanh", "sin", "clone"};
    const size_t pick = random() % kOperators.size();
    std::vector<size_t> operands{recent()};
    if (pick < 2) operands.push_back(recent());
    network.add(kOperators[pick], operands, random() % 4 == 0);
  }
  return network;
}

/// Whether there is a cycle once the nodes of each group are one.
bool has_cycle(const Network& network, const std::map<std::string, std::string>& groups) {
  const auto group = [&](const std::string& node) {
    return groups.contains(node) ? groups.at(node) : node;
  };
  std::set<std::pair<std::string, std::string>> edges;
  for (const auto& [from, to] : network.edges()) {
    if (group(from) != group(to)) edges.emplace(group(from), group(to));
  }
  // Edges from what nothing leads to are on no cycle.
  for (size_t removed = 1; removed > 0;) {
    std::set<std::string> targets;
    for (const auto& edge : edges) targets.insert(edge.second);
    removed = std::erase_if(edges, [&](const auto& edge) { return !targets.contains(edge.first); });
  }
  return !edges.empty();
}

TEST(Partition, RandomGraphsGetMaximalPartitionsWithoutACycle) {
  size_t with_several = 0;
  for (uint32_t seed = 0; seed < 500; ++seed) {
    const Network network = random_network(seed);
    const PartitionResult result = network.partitioned();
    std::map<std::string, std::string> groups;
    std::set<size_t> working;
    for (const PartitionResult::Node& node : result.nodes) {
      if (node.partition) groups[node.name] = std::to_string(*node.partition);
      if (node.partition && !node.is_qdq && !node.no_op) working.insert(*node.partition);
      if (node.op == "aten::tanh" || node.op == "aten::sin") {
        EXPECT_EQ(node.partition.has_value(), node.op == "aten::tanh") << seed;
      }
    }
    ASSERT_FALSE(has_cycle(network, groups)) << seed;
    EXPECT_EQ(working.size(), result.partitions.size()) << seed;
    for (size_t later = 1; later < result.partitions.size(); ++later) {
      std::map<std::string, std::string> merged = groups;
      for (const std::string& node : result.partitions[later].nodes)
        merged[node] = std::to_string(later - 1);
      EXPECT_TRUE(has_cycle(network, merged)) << seed;
    }
    with_several += result.partitions.size() > 1 ? 1 : 0;
  }
  EXPECT_GT(with_several, 250U);
}

TEST(Partition, ALongChainNeedsNoDeepStack) {
  Network network;
  for (size_t i = 0; i < 30'000; ++i) network.add(i % 3 == 2 ? "sin" : "tanh", {i});
  const PartitionResult result = network.partitioned();
  EXPECT_EQ(result.partitions.size(), 10'000U);
  EXPECT_EQ(result.totals.npu_nodes, 20'000U);
}

TEST(Partition, RejectsAnUnknownTarget) {
  EXPECT_THROW(partition(Model(std::make_shared<Program>(parse_program(""))), "onnx"), Error);
}

}  // namespace
}  // namespace pt2c
