#include "formats/litert/encoder.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <unordered_map>
#include <utility>

#include "formats/litert/builtins.h"
#include "formats/litert/in_place.h"
#include "formats/unique_names.h"
#include "pt2c/error.h"

namespace pt2c::litert {
namespace {

using Indices = std::vector<int32_t>;
using Values = std::vector<ValueId>;

constexpr int32_t kAbsent = -1;
constexpr int8_t kResourceType = 13;

/// The tensors and operators of one subgraph, whatever they stand for.
class SubgraphTables {
 public:
  explicit SubgraphTables(ModelTables& model) : model_(model) {}

  /// A dynamic size is -1 in the signature, and as small as it may be in the shape.
  int32_t add_tensor(const Shape& shape, int type, std::string_view name, uint32_t buffer = 0,
                     Ref quantization = {}) {
    Indices sizes;
    Indices signature;
    for (const Dim size : shape) {
      const int64_t least = size.static_value().value_or(std::max<int64_t>(size.range().min, 1));
      if (least > INT32_MAX) throw Error(fmt::format("LiteRT takes no size of {}", least));
      sizes.push_back(static_cast<int32_t>(least));
      signature.push_back(size.is_static() ? sizes.back() : -1);
    }
    const Ref stated = model_.vector(sizes);
    const Ref open = signature == sizes ? Ref() : model_.vector(signature);
    const Ref text =
        model_.text(name.empty() ? fmt::format("t{}", tensors_.size()) : std::string(name));
    using Of = schema::Tensor;
    tensors_.push_back(model_.sparse_table(
        At{Of::Shape, stated}, At{Of::Type, static_cast<int8_t>(type)}, At{Of::Buffer, buffer},
        At{Of::Name, text}, At{Of::Quantization, quantization}, At{Of::ShapeSignature, open},
        At{Of::HasRank, true}));
    return static_cast<int32_t>(tensors_.size() - 1);
  }

  int32_t add_constant(const Constant& constant, std::string_view name) {
    return add_tensor(to_shape(constant.sizes), tensor_type(constant.dtype).value(), name,
                      model_.buffer_for(constant));
  }

  size_t tensor_count() const { return tensors_.size(); }

  void add_operator(std::string_view builtin, const Indices& inputs, const Indices& outputs,
                    const Args& options = {}, int version = 1) {
    const uint32_t code = model_.code_for(builtin, version);
    const Ref taken = model_.vector(inputs);
    const Ref given = model_.vector(outputs);
    const auto kind = static_cast<uint8_t>(builtin_named(builtin).options.kind);
    const Ref table = kind != 0 ? options_table(options) : Ref();
    using Of = schema::Operator;
    operators_.push_back(model_.sparse_table(
        At{Of::OpcodeIndex, code}, At{Of::Inputs, taken}, At{Of::Outputs, given},
        At{Of::BuiltinOptionsType, kind}, At{Of::BuiltinOptions, table}));
    encoded_.push_back({builtin_named(builtin).name, inputs, outputs});
  }

  int32_t add_variable(std::string_view name) {
    const int32_t handle = add_tensor({}, kResourceType, {});
    add_operator("VAR_HANDLE", {}, {handle}, {"", name});
    return handle;
  }

  void finish(uint32_t index, const Indices& inputs, const Indices& outputs,
              std::string_view name) {
    read_views_again();
    const Ref tensors = model_.vector(tensors_);
    const Ref taken = model_.vector(inputs);
    const Ref given = model_.vector(outputs);
    const Ref operators = model_.vector(operators_);
    const Ref text = model_.text(name);
    using Of = schema::SubGraph;
    model_.subgraphs[index] =
        model_.sparse_table(At{Of::Tensors, tensors}, At{Of::Inputs, taken}, At{Of::Outputs, given},
                            At{Of::Operators, operators}, At{Of::Name, text});
  }

 protected:
  ModelTables& model() { return model_; }

 private:
  /// A view of the view, which nothing uses, costs no copy.
  void read_views_again() {
    const std::vector<size_t> places = views_at_risk(encoded_, tensors_.size());
    const std::vector<Ref> given = std::exchange(operators_, {});
    for (size_t i = 0; i < given.size(); ++i) {
      operators_.push_back(given[i]);
      if (!std::ranges::binary_search(places, i)) continue;
      EncodedOperator view = encoded_[i];
      view.inputs[0] = std::exchange(view.outputs[0], static_cast<int32_t>(tensors_.size()));
      tensors_.push_back(tensors_[view.inputs[0]]);
      add_operator(view.builtin, view.inputs, view.outputs);
    }
  }

  Ref options_table(const Args& options) {
    std::vector<Field> fields;
    for (const Arg& option : options) {
      if (option.is_none()) {
        fields.emplace_back(Ref());
      } else if (option.is(Arg::Kind::String)) {
        fields.emplace_back(model_.text(option.text()));
      } else if (option.is(Arg::Kind::Float)) {
        fields.emplace_back(static_cast<float>(option.real()));
      } else {
        fields.emplace_back(static_cast<uint32_t>(option.dim().constant_term()));
      }
    }
    model_.write_zeros(true);
    const Ref table = model_.table_of(fields);
    model_.write_zeros(false);
    return table;
  }

  ModelTables& model_;
  std::vector<Ref> tensors_;
  std::vector<Ref> operators_;
  std::vector<EncodedOperator> encoded_;
};

/// What `blocks` use of the graph around them. A subgraph sees that only as further inputs.
Values captured_by(const Graph& graph, std::span<const Arg> blocks) {
  std::set<uint32_t> known;
  Values captured;
  const auto use = [&](ValueId id) {
    if (stored_constant(graph, id) == nullptr && known.insert(id.index).second)
      captured.push_back(id);
  };
  const auto walk = [&](const auto& self, const Block& block) -> void {
    for (const ValueId input : block.inputs) known.insert(input.index);
    for (const NodeId id : block.nodes) {
      for_each_value(graph[id].args, use);
      for (const Arg& inner : BuiltinNode(graph[id]).blocks()) self(self, graph[inner.block()]);
      for (const ValueId result : graph[id].results) known.insert(result.index);
    }
    for_each_value(block.outputs, use);
  };
  for (const Arg& block : blocks) walk(walk, graph[block.block()]);
  return captured;
}

/// Encodes a block of a graph.
class BlockEncoder : public SubgraphTables {
 public:
  BlockEncoder(ModelTables& model, const Graph& graph) : SubgraphTables(model), graph_(graph) {}

  /// Names the tensor of a value that has none yet.
  void call(ValueId id, std::string_view name) { names_.try_emplace(id.index, name); }

  int32_t tensor(ValueId id) {
    if (const auto known = tensors_.find(id.index); known != tensors_.end()) return known->second;
    const int32_t index = tensor_like(id);
    return tensors_[id.index] = index;
  }

  void add_nodes(const Block& block) {
    for (const NodeId id : block.nodes) add(graph_[id]);
  }

 private:
  /// Another tensor, with the constant's bytes unless it `is_variable`.
  int32_t tensor_like(ValueId id, bool is_variable = false) {
    const Constant* stored = is_variable ? nullptr : stored_constant(graph_, id);
    const Quantization quantization = quantization_of(graph_, id);
    Type type = graph_.type_of(id);
    if (quantization.block != 0) type.shape[1] = type.shape[1] * 2;
    const Ref table = quantization ? quantization_table(quantization) : Ref();
    return add_tensor(
        type.shape, quantization.block != 0 ? kInt4Type : tensor_type(type.dtype).value(),
        is_variable ? "" : name_of(id), stored != nullptr ? model().buffer_for(*stored) : 0, table);
  }

  /// What a runtime or a compiler says of a result then leads back to the archive's node.
  std::string name_of(ValueId id) const {
    if (const auto given = names_.find(id.index); given != names_.end())
      return std::string(given->second);
    const Node* node = graph_.producer_of(id);
    if (node == nullptr || node->origin == nullptr || BuiltinNode(*node).name() == "GATHER_ND")
      return std::string(graph_[id].name);
    return fmt::format("{}.{}", node->origin->name, tensor_count());
  }

  Ref quantization_table(const Quantization& quantization) {
    using Of = schema::QuantizationParameters;
    using Blocks = schema::BlockwiseQuantization;
    if (quantization.block != 0) {
      constexpr uint8_t kBlockwise = 2;
      // Even if only an embedding reads it, for which no version says so.
      model().code_for("FULLY_CONNECTED", kFirstBlockwiseVersion);
      const int32_t scales = tensor(quantization.scales);
      const Ref details =
          model().sparse_table(At{Blocks::Scales, scales}, At{Blocks::ZeroPoints, kAbsent},
                               At{Blocks::BlockSize, static_cast<int32_t>(quantization.block)});
      return model().sparse_table(At{Of::DetailsType, kBlockwise}, At{Of::Details, details});
    }
    std::vector<float> scales;
    if (!quantization.scales) scales.push_back(static_cast<float>(quantization.scale));
    if (const Constant* each = graph_.constant_of(quantization.scales)) {
      for (const Element scale : each->elements()) scales.push_back(static_cast<float>(scale.real));
    }
    const Ref factors = model().vector(scales);
    const Ref zeros = model().vector(std::vector(scales.size(), quantization.zero));
    return model().sparse_table(
        At{Of::Scale, factors}, At{Of::ZeroPoint, zeros},
        At{Of::QuantizedDimension, static_cast<int32_t>(quantization.axis)});
  }

  Indices tensors(const Args& values) {
    Indices indices;
    for (const Arg& each : values) indices.push_back(each.value() ? tensor(each.value()) : kAbsent);
    return indices;
  }
  Indices tensors(const Values& values) { return tensors(Args(values.begin(), values.end())); }

  void add(const Node& node) {
    const BuiltinNode builtin(node);
    if (builtin.name() == kDeclaration) return;
    Indices inputs = tensors(builtin.inputs());
    if (builtin.name() == kSplice)
      return splice(graph_[builtin.blocks()[0].block()], inputs, node.results);
    Indices outputs = tensors(node.results);
    Args options = builtin.options();
    const Values captured = captured_by(graph_, builtin.blocks());
    const bool is_loop = builtin.name() == "WHILE";
    for (const ValueId id : captured) {
      inputs.push_back(tensor(id));
      if (is_loop) outputs.push_back(tensor_like(id, true));
    }
    for (const Arg& block : builtin.blocks()) {
      const bool hands_on = is_loop && !options.empty();
      options.emplace_back(int64_t{
          BlockEncoder(model(), graph_).as_subgraph(graph_[block.block()], captured, hands_on)});
    }
    add_operator(builtin.name(), inputs, outputs, options, builtin.version());
  }

  void splice(const Block& block, const Indices& inputs, const Values& results) {
    for (size_t i = 0; i < inputs.size(); ++i) tensors_[block.inputs[i].index] = inputs[i];
    add_nodes(block);
    const Indices outputs = tensors(block.outputs);
    for (size_t i = 0; i < outputs.size(); ++i) tensors_[results[i].index] = outputs[i];
  }

  /// The body of a loop `hands_on` what it has captured.
  uint32_t as_subgraph(const Block& block, const Values& captured, bool hands_on) {
    const uint32_t index = model().add_subgraph();
    Indices inputs = tensors(block.inputs);
    const Indices borrowed = tensors(captured);
    inputs.insert(inputs.end(), borrowed.begin(), borrowed.end());
    add_nodes(block);
    // The kernels for control flow let each output's memory be the caller's, so it must be its own.
    Indices outputs;
    for (const Arg& output : block.outputs) {
      outputs.push_back(tensor_like(output.value(), true));
      add_operator("CAST", {tensor(output.value())}, {outputs.back()}, {},
                   graph_.dtype_of(output.value()) == DType::Int8 ? 3 : 1);
    }
    if (hands_on) outputs.insert(outputs.end(), borrowed.begin(), borrowed.end());
    finish(index, inputs, outputs, fmt::format("block{}", index));
    return index;
  }

  const Graph& graph_;
  std::unordered_map<uint32_t, int32_t> tensors_;
  std::unordered_map<uint32_t, std::string_view> names_;
};

/// The inputs or the outputs of a signature.
struct Ports {
  void add(ModelTables& model, std::string_view name, int32_t tensor) {
    // One value may be returned twice, under one name.
    const Ref text = model.text(names.add(name));
    using Of = schema::TensorMap;
    tables.push_back(
        model.sparse_table(At{Of::Name, text}, At{Of::TensorIndex, static_cast<uint32_t>(tensor)}));
    tensors.push_back(tensor);
  }

  UniqueNames names;
  std::vector<Ref> tables;
  Indices tensors;
};

}  // namespace

uint32_t ModelTables::code_for(std::string_view builtin, int version) {
  const Builtin& row = builtin_named(builtin);
  const auto [known, is_new] = code_indices_.try_emplace({row.name, version}, codes.size());
  using Of = schema::OperatorCode;
  const auto narrow_code = static_cast<int8_t>(std::min(row.code, INT8_MAX));
  if (is_new)
    codes.push_back(sparse_table(At{Of::DeprecatedBuiltinCode, narrow_code},
                                 At{Of::Version, version}, At{Of::BuiltinCode, row.code}));
  return known->second;
}

uint32_t ModelTables::add_subgraph() {
  subgraphs.emplace_back();
  return static_cast<uint32_t>(subgraphs.size() - 1);
}

Ref encode_method(ModelTables& model, const Program& program, std::string_view name,
                  uint32_t index) {
  const Block& main = program.graph.main();
  BlockEncoder encoder(model, program.graph);
  Ports inputs;
  Ports outputs;
  std::map<size_t, int32_t> handles;
  for (size_t i = 0; i < program.inputs.size(); ++i) {
    const Input& input = program.inputs[i];
    if (!input.value.value()) continue;
    encoder.call(input.value.value(), input.name);
    const int32_t tensor = encoder.tensor(input.value.value());
    if (!input.initial) {
      inputs.add(model, input.name, tensor);
      continue;
    }
    if (!model.initializer) model.initializer = model.add_subgraph();
    if (handles.empty()) encoder.add_operator("CALL_ONCE", {}, {}, {int64_t{*model.initializer}});
    const Constant& saved = model.variables.try_emplace(input.name, *input.initial).first->second;
    if (model.buffer_for(saved) != model.buffer_for(*input.initial) ||
        saved.sizes != input.initial->sizes)
      throw Error(
          fmt::format("the methods would share the buffer {}, but it is saved differently in {}",
                      input.name, name));
    handles[i] = encoder.add_variable(input.name);
    encoder.add_operator("READ_VARIABLE", {handles[i]}, {tensor});
  }
  for (size_t i = 0; i < main.outputs.size(); ++i)
    encoder.call(main.outputs[i].value(), program.outputs[i].name);
  encoder.add_nodes(main);
  for (size_t i = 0; i < main.outputs.size(); ++i) {
    if (!main.outputs[i].value()) continue;
    const int32_t tensor = encoder.tensor(main.outputs[i].value());
    const auto handle = handles.find(program.outputs[i].updates.value_or(SIZE_MAX));
    if (handle != handles.end()) {
      encoder.add_operator("ASSIGN_VARIABLE", {handle->second, tensor}, {});
    } else {
      outputs.add(model, program.outputs[i].name, tensor);
    }
  }
  encoder.finish(index, inputs.tensors, outputs.tensors, name);
  const Ref taken = model.vector(inputs.tables);
  const Ref given = model.vector(outputs.tables);
  const Ref key = model.text(name);
  using Of = schema::SignatureDef;
  return model.sparse_table(At{Of::Inputs, taken}, At{Of::Outputs, given},
                            At{Of::SignatureKey, key}, At{Of::SubgraphIndex, index});
}

void encode_initializer(ModelTables& model) {
  if (!model.initializer) return;
  SubgraphTables tables(model);
  for (const auto& [name, saved] : model.variables) {
    const int32_t handle = tables.add_variable(name);
    tables.add_operator("ASSIGN_VARIABLE", {handle, tables.add_constant(saved, name)}, {});
  }
  tables.finish(*model.initializer, {}, {}, "initializer");
}

}  // namespace pt2c::litert
