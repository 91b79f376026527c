#include "partition/cost.h"

#include <algorithm>
#include "base/checked.h"

namespace pt2c {

int64_t largest_product(const Shape& sizes) {
  constexpr int64_t kBeyondReason = int64_t{1} << 50;
  int64_t total = 1;
  for (const Dim size : sizes) {
    const auto [least, most] = size.range();
    const int64_t factor =
        most < kBeyondReason ? std::max<int64_t>(most, 0) : std::max<int64_t>(least, 1);
    total = factor != 0 && total > kBeyondReason / factor ? kBeyondReason : total * factor;
  }
  return total;
}

}  // namespace pt2c

namespace pt2c::npu {
namespace {

Shape shape_of(const Graph& graph, ValueId id) { return id ? graph.type_of(id).shape : Shape(); }

/// The size of an axis that is counted from the back, starting at 1.
Dim from_back(const Shape& shape, size_t count) {
  return largest_product({count <= shape.size() ? shape[shape.size() - count] : Dim(0)});
}

Dim products_of(const quant::Index& index, NodeId id) {
  const Node& node = index[id];
  const std::string_view stem = index.stem(id);
  const auto shape = [&](std::string_view name) {
    return shape_of(index.graph(), node.arg(name).value());
  };
  const auto results = [&]() -> Dim {
    return largest_product(shape_of(index.graph(), index.result(id)));
  };
  if (is_one_of(stem, "convolution conv1d conv2d conv3d") || stem.starts_with("conv_transpose")) {
    const Shape weight = shape("weight");
    if (weight.empty()) return 0;
    const bool is_transposed = contains(stem, "transpose") || node.arg("transposed").boolean();
    return (is_transposed ? largest_product(shape("input")) : results()) *
           largest_product({weight.begin() + 1, weight.end()});
  }
  if (stem == "linear") return results() * from_back(shape("input"), 1);
  if (is_one_of(stem, "matmul mm bmm mv dot")) return results() * from_back(shape("self"), 1);
  if (stem == "addmm") return results() * from_back(shape("mat1"), 1);
  if (stem == "baddbmm") return results() * from_back(shape("batch1"), 1);
  if (stem == "scaled_dot_product_attention") {
    return (largest_product(shape("query")) + results()) * from_back(shape("key"), 2);
  }
  return 0;
}

}  // namespace

int64_t multiply_accumulates(const quant::Index& index, NodeId id) {
  if (!index.is_live(id) || index.family(id) != quant::Family::Other) return 0;
  return products_of(index, id).constant_term();
}

std::vector<Traffic> traffic_of(const quant::Index& index, const Assignment& assignment,
                                size_t partition_count) {
  std::vector<Traffic> traffic(partition_count);
  std::vector<ValueId> last_received(partition_count);
  for (size_t i = 0; i < index.graph().value_count(); ++i) {
    const ValueId value(i);
    if (index.is_effectively_static(value)) continue;
    const auto add_to = [&](int64_t& total) {
      const Type& type = index.graph().type_of(value);
      const Dim bytes = product(type.shape) * info(type.dtype).bytes;
      total = checked_add(total, bytes.static_value().value_or(0));
    };
    const NodeId producer = index.producer(value);
    const uint32_t from = producer ? assignment[producer.index] : kOnCpu;
    bool leaves = index.is_output(value);
    for (const NodeId user : index.users(value)) {
      const uint32_t to = assignment[user.index];
      leaves = leaves || to != from;
      if (to == from || to == kOnCpu || last_received[to] == value) continue;
      last_received[to] = value;
      add_to(traffic[to].input_bytes);
    }
    if (leaves && from != kOnCpu) add_to(traffic[from].output_bytes);
  }
  return traffic;
}

}  // namespace pt2c::npu
