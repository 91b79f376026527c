#include "pt2c/qdq.h"

#include <unordered_map>

#include "quant/memory_order.h"
#include "quant/no_op.h"
#include "quant/queries.h"

namespace pt2c {
namespace {

const Program& well_formed(const Model& model) {
  const Program& program = model.program();
  if (program.defects.empty()) return program;
  throw Error("the graph is not well formed: " + program.defects[0].message,
              "`pt2c check` lists every problem");
}

template <typename Id>
Id find(const std::unordered_map<std::string_view, Id>& ids, std::string_view name) {
  const auto found = ids.find(name);
  return found == ids.end() ? Id() : found->second;
}

}  // namespace

struct QdqGraph::State {
  explicit State(const Model& opened) : model(opened), index(well_formed(opened)) {
    const auto name = [&](ValueId id) {
      if (id && !index.graph().is_number(id)) values.emplace(index.graph()[id].name, id);
    };
    for (const Input& input : model.program().inputs) name(input.value.value());
    for (const NodeId id : index.nodes()) {
      nodes.emplace(index[id].origin->name, id);
      for (const ValueId result : index[id].results) name(result);
    }
  }

  std::optional<Tensor> describe(ValueId id) const {
    const Graph& graph = index.graph();
    if (!id || graph.is_number(id)) return std::nullopt;
    Tensor tensor{std::string(graph[id].name), to_string(graph.dtype_of(id)), {}, true};
    for (const Dim size : graph.type_of(id).shape) {
      tensor.sizes.push_back(size.static_value());
      tensor.has_fixed_shape &= size.static_value().value_or(0) > 0;
    }
    tensor.is_channels_last = quant::is_channels_last(graph, id);
    tensor.is_static = index.is_static(id);
    tensor.is_effectively_static = index.is_effectively_static(id);
    return tensor;
  }

  std::optional<Tensor> describe(const Arg& arg, size_t item) const {
    if (item < arg.items().size()) return describe(arg.items()[item].value());
    return item == 0 ? describe(arg.value()) : std::nullopt;
  }

  std::optional<std::string> maker_of(ValueId id) const {
    if (!id) return std::nullopt;
    const NodeId producer = index.producer(id);
    return std::string(producer ? index[producer].origin->name : index.graph()[id].name);
  }

  std::optional<std::vector<std::string>> names_of(
      const std::optional<std::vector<NodeId>>& ids) const {
    if (!ids) return std::nullopt;
    std::vector<std::string> names;
    for (const NodeId id : *ids) names.emplace_back(index[id].origin->name);
    return names;
  }

  /// Keeps the program alive.
  Model model;
  quant::Index index;
  std::unordered_map<std::string_view, NodeId> nodes;
  std::unordered_map<std::string_view, ValueId> values;
};

QdqGraph::QdqGraph(const Model& model) : state_(std::make_shared<State>(model)) {}

std::vector<std::string> QdqGraph::nodes() const {
  return state_->names_of(state_->index.nodes()).value_or(std::vector<std::string>());
}

std::optional<QdqGraph::Tensor> QdqGraph::tensor(const std::string& name) const {
  return state_->describe(find(state_->values, name));
}

std::optional<QdqGraph::Tensor> QdqGraph::operand(const std::string& node, size_t position,
                                                  size_t item) const {
  const NodeId id = find(state_->nodes, node);
  if (!id || position >= state_->index[id].args.size()) return std::nullopt;
  return state_->describe(state_->index[id].args[position], item);
}

std::optional<QdqGraph::Tensor> QdqGraph::operand(const std::string& node,
                                                  const std::string& argument, size_t item) const {
  const NodeId id = find(state_->nodes, node);
  return id ? state_->describe(state_->index[id].arg(argument), item) : std::nullopt;
}

std::optional<QdqGraph::Tensor> QdqGraph::result(const std::string& node, size_t position) const {
  const NodeId id = find(state_->nodes, node);
  if (!id || position >= state_->index[id].results.size()) return std::nullopt;
  return state_->describe(state_->index[id].results[position]);
}

std::optional<std::vector<double>> QdqGraph::data(const std::string& tensor) const {
  return quant::static_data(state_->index, find(state_->values, tensor));
}

std::optional<QdqGraph::Quantization> QdqGraph::quantization(const std::string& node) const {
  const quant::Quantization* found = state_->index.quantization(find(state_->nodes, node));
  if (found == nullptr) return std::nullopt;
  Quantization copy{found->scales, found->zero_points, {},
                    found->min,    found->max,         to_string(found->dtype)};
  if (found->axis) copy.axis = static_cast<int64_t>(*found->axis);
  return copy;
}

std::optional<std::string> QdqGraph::producer(const std::string& tensor) const {
  return state_->maker_of(state_->index.source(find(state_->values, tensor)));
}

std::optional<std::string> QdqGraph::parent(const std::string& tensor) const {
  return state_->maker_of(quant::parent_of(state_->index, find(state_->values, tensor)));
}

std::optional<std::vector<std::string>> QdqGraph::users(const std::string& tensor) const {
  return state_->names_of(quant::users_behind(state_->index, find(state_->values, tensor)));
}

std::optional<std::vector<std::string>> QdqGraph::cluster(const std::string& node) const {
  return state_->names_of(quant::cluster_of(state_->index, find(state_->nodes, node)));
}

std::optional<std::string> QdqGraph::no_op(const std::string& node) const {
  const NodeId id = find(state_->nodes, node);
  return id ? quant::prove_no_op(state_->index, id) : std::nullopt;
}

bool QdqGraph::requantizes(const std::string& node) const {
  const NodeId id = find(state_->nodes, node);
  return id && quant::requantizes(state_->index, id);
}

}  // namespace pt2c
