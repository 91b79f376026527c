#include "quant/queries.h"

#include <algorithm>
#include <cmath>
#include <set>

namespace pt2c::quant {
namespace {

/// Applies a quantize or a dequantize to its static input.
void convert(const Index& index, NodeId id, const Ints& sizes, std::vector<double>& data) {
  const Quantization& quantization = *index.quantization(id);
  size_t run = 1;  // Of neighbours in one channel.
  for (size_t axis = quantization.axis.value_or(sizes.size()) + 1; axis < sizes.size(); ++axis) {
    run *= static_cast<size_t>(sizes[axis]);
  }
  const DType result = index.graph().dtype_of(index.result(id));
  for (size_t i = 0; i < data.size(); ++i) {
    const size_t channel = i / run % quantization.scales.size();
    data[i] = index.family(id) == Family::Quantize
                  ? static_cast<double>(quantization.code_of(data[i], channel))
                  : quantization.value_of(std::llrint(data[i]), channel, result);
  }
}

/// Adds what `neighbours` reaches from `start`, through auxiliary nodes, up to those of `end`.
template <typename Neighbours>
bool gather(const Index& index, NodeId start, Family end, Neighbours neighbours,
            std::set<NodeId>& cluster) {
  std::vector<NodeId> pending{start};
  while (!pending.empty()) {
    const std::vector<NodeId> next = neighbours(pending.back());
    pending.pop_back();
    if (next.empty()) return false;
    for (const NodeId id : next) {
      if (index.family(id) != end && !is_auxiliary(index.family(id))) return false;
      if (cluster.insert(id).second && index.family(id) != end) pending.push_back(id);
    }
  }
  return true;
}

}  // namespace

std::optional<std::vector<double>> static_data(const Index& index, ValueId id) {
  if (!index.is_effectively_static(id)) return std::nullopt;
  const Constant& constant = *index.graph().constant_of(index.source(id));
  if (is_complex(constant.dtype) ||
      !same(to_shape(constant.sizes), index.graph().type_of(id).shape))
    return std::nullopt;
  std::vector<double> data;
  data.reserve(static_cast<size_t>(constant.numel()));
  for (const Element element : constant.elements()) data.push_back(element.real);
  const NodeId last = index.producer(id);
  for (const NodeId step : {index.producer(index.input(last)), last}) {
    if (step) convert(index, step, constant.sizes, data);
  }
  return data;
}

ValueId parent_of(const Index& index, ValueId id) {
  const NodeId dequantize = index.producer(id);
  const NodeId quantize = index.producer(index.input(dequantize));
  const bool is_pair =
      index.family(dequantize) == Family::Dequantize && index.family(quantize) == Family::Quantize;
  return is_pair ? index.input(quantize) : ValueId();
}

std::optional<std::vector<NodeId>> users_behind(const Index& index, ValueId id) {
  const NodeId quantize = index.sole_user(id);
  if (index.family(quantize) != Family::Quantize) return std::nullopt;
  std::set<NodeId> found;
  for (const NodeId dequantize : index.users(index.result(quantize))) {
    if (index.family(dequantize) != Family::Dequantize) return std::nullopt;
    for (const NodeId user : index.users(index.result(dequantize))) found.insert(user);
  }
  return std::vector(found.begin(), found.end());
}

std::optional<std::vector<NodeId>> cluster_of(const Index& index, NodeId id) {
  // In both, an empty id stands for the outside of the graph.
  const auto producers = [&](NodeId node) {
    std::vector<NodeId> found;
    for (const ValueId operand : index.operands(node)) found.push_back(index.producer(operand));
    return found;
  };
  const auto users = [&](NodeId node) {
    std::vector<NodeId> found;
    for (const ValueId result : index[node].results) {
      found.insert(found.end(), index.users(result).begin(), index.users(result).end());
      if (index.is_output(result)) found.emplace_back();
    }
    return found;
  };
  std::set<NodeId> cluster{id};
  if (!id || is_qdq(index.family(id)) ||
      !gather(index, id, Family::Dequantize, producers, cluster) ||
      !gather(index, id, Family::Quantize, users, cluster)) {
    return std::nullopt;
  }
  return std::vector(cluster.begin(), cluster.end());
}

bool requantizes(const Index& index, NodeId id) {
  if (is_qdq(index.family(id))) return false;
  const Quantization* from = index.quantization(index.dequantize_behind(index.dynamic_operand(id)));
  const std::span<const NodeId> users = index.users(index.result(id));
  return from != nullptr && std::any_of(users.begin(), users.end(), [&](NodeId user) {
           const Quantization* to = index.quantization(user);
           return index.family(user) == Family::Quantize &&
                  (to == nullptr || !from->passes_through(*to));
         });
}

}  // namespace pt2c::quant
