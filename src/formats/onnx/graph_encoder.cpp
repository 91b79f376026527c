#include "formats/onnx/graph_encoder.h"

#include <protozero/pbf_builder.hpp>
#include <stdexcept>
#include <unordered_set>

#include "base/text.h"
#include "formats/onnx/opset.h"
#include "formats/onnx/proto.h"
#include "ir/value_names.h"

namespace pt2c::onnx {
namespace {

template <typename Field>
using Message = protozero::pbf_builder<Field>;
using Kind = Parameter::Kind;

protozero::data_view view_of(std::string_view text) { return {text.data(), text.size()}; }

/// The kind of a custom operator's attribute, which has no schema to tell it.
Kind kind_of(const Arg& arg) {
  bool has_float = false;
  bool has_text = false;
  arg.for_each_leaf([&](const Arg& leaf) {
    has_float = has_float || leaf.is(Arg::Kind::Float);
    has_text = has_text || (!leaf.is_number() && !leaf.is(Arg::Kind::DType));
  });
  if (has_text) return Kind::String;
  return has_float ? Kind::Float : Kind::Int;
}

int64_t integer_of(const Arg& arg) {
  return arg.is(Arg::Kind::DType) ? element_type(arg.dtype()) : arg.dim().constant_term();
}

class GraphEncoder {
 public:
  explicit GraphEncoder(const Program& program)
      : program_(program), graph_(program.graph), names_(graph_) {}

  EncodedGraph encode() {
    for (const Input& input : program_.inputs) {
      if (!input.value.value()) continue;
      const std::string& name = names_.give(input.value.value(), input.name);
      if (input.initial) encoded_.initializers.push_back({name, *input.initial});
    }
    std::vector<std::string_view> output_names;
    for (const Output& output : program_.outputs) output_names.push_back(output.name);
    Message<proto::Graph> message(encoded_.bytes);
    block(message, graph_.main(), "main", output_names);
    return std::move(encoded_);
  }

 private:
  const std::string& use(ValueId id) {
    const Constant* constant = graph_.constant_of(id);
    const bool is_new = constant != nullptr && !names_.is_named(id);
    if (is_new) encoded_.initializers.push_back({names_.of(id), *constant});
    return names_.of(id);
  }

  /// The IR has no 4-bit dtype. Such codes are the flat bytes that a DequantizeLinear makes a
  /// matrix of.
  void declare_nibbles(const Node& node) {
    if (node.op->base_name() != "onnx::DequantizeLinear") return;
    const ValueId codes = node.args[0].value();
    const Shape& shape = graph_.type_of(node.results[0]).shape;
    if (graph_.type_of(codes).shape.size() == shape.size() || names_.is_named(codes)) return;
    encoded_.initializers.push_back(
        {names_.of(codes), *graph_.constant_of(codes), static_sizes(shape).value()});
  }

  void describe(Message<proto::Graph>& parent, proto::Graph field, const std::string& name,
                ValueId id) {
    const Type& type = graph_.type_of(id);
    std::string shape;
    for (const Dim size : type.shape) {
      Message<proto::Shape> dims(shape);
      Message<proto::Dimension> dimension(dims, proto::Shape::Dim);
      if (size.is_static()) {
        dimension.add_int64(proto::Dimension::Value, size.constant_term());
      } else {
        dimension.add_string(proto::Dimension::Param, to_string(size));
      }
    }
    Message<proto::ValueInfo> message(parent, field);
    message.add_string(proto::ValueInfo::Name, name);
    Message<proto::Type> type_message(message, proto::ValueInfo::Type);
    Message<proto::TensorType> tensor(type_message, proto::Type::TensorType);
    tensor.add_int32(proto::TensorType::ElemType, element_type(type.dtype));
    tensor.add_message(proto::TensorType::Shape, shape);  // Present even when it is empty.
  }

  void block(Message<proto::Graph>& message, const Block& block, std::string_view name,
             const std::vector<std::string_view>& output_names) {
    message.add_string(proto::Graph::Name, view_of(name));
    for (const ValueId input : block.inputs)
      describe(message, proto::Graph::Input, names_.of(input), input);

    // An output must be a result of the block's own nodes, and no other output. Else it is copied.
    std::unordered_set<uint32_t> intermediate;
    for (const NodeId id : block.nodes) {
      for (const ValueId result : graph_[id].results) intermediate.insert(result.index);
    }
    std::vector<std::pair<ValueId, std::string>> copies;
    for (size_t i = 0; i < block.outputs.size(); ++i) {
      const ValueId id = block.outputs[i].value();
      if (!id) continue;
      const std::string_view wanted = i < output_names.size() ? output_names[i] : graph_[id].name;
      const bool is_own = intermediate.erase(id.index) > 0;
      if (!is_own) copies.emplace_back(id, names_.fresh(wanted));
      describe(message, proto::Graph::Output,
               is_own ? names_.give(id, wanted) : copies.back().second, id);
    }

    for (const NodeId id : block.nodes) {
      node(message, graph_[id]);
      for (const ValueId result : graph_[id].results) {
        if (intermediate.contains(result.index))
          describe(message, proto::Graph::ValueInfo, names_.of(result), result);
      }
    }
    for (const auto& [id, copy] : copies) {
      Message<proto::Node> identity(message, proto::Graph::Node);
      identity.add_string(proto::Node::Input, use(id));
      identity.add_string(proto::Node::Output, copy);
      identity.add_string(proto::Node::Name, copy);
      identity.add_string(proto::Node::OpType, "Identity");
    }
  }

  void node(Message<proto::Graph>& parent, const Node& node) {
    // A custom operator's domain may hold dots.
    const std::string_view domain = before(node.op->name, "::");
    if (domain == "pt2c" || domain == "aten")
      throw std::logic_error(std::string(node.op->name) + " was not lowered");
    declare_nibbles(node);
    Message<proto::Node> message(parent, proto::Graph::Node);
    for (size_t i = 0; i < node.args.size(); ++i) {
      if (!node.names[i].empty()) {
        attribute(message, node, node.names[i], node.args[i]);
        continue;
      }
      node.args[i].for_each_leaf([&](const Arg& leaf) {
        message.add_string(proto::Node::Input, leaf.value() ? use(leaf.value()) : "");
      });
    }
    for (const ValueId result : node.results)
      message.add_string(proto::Node::Output, names_.of(result));
    message.add_string(proto::Node::Name, names_.of(node.results[0]));
    message.add_string(proto::Node::OpType, view_of(before(after(node.op->name, "::"), ".")));
    if (domain == "onnx") return;
    message.add_string(proto::Node::Domain, view_of(domain));
    encoded_.domains.emplace(domain);
  }

  void attribute(Message<proto::Node>& parent, const Node& node, std::string_view name,
                 const Arg& value) {
    using Field = proto::Attribute;
    using Type = proto::AttributeType;
    Message<Field> message(parent, proto::Node::Attribute);
    message.add_string(Field::Name, view_of(name));
    const bool is_list = value.is(Arg::Kind::List);
    const auto set_type = [&](Type one, Type many) {
      message.add_int32(Field::Type, static_cast<int32_t>(is_list ? many : one));
    };
    const std::optional<size_t> index = node.op->signature.index_of(name);
    const Kind kind = index ? node.op->signature.parameters[*index].kind : kind_of(value);
    if (kind == Kind::Block) {
      set_type(Type::Graph, Type::Graph);
      Message<proto::Graph> nested(message, Field::Graph);
      block(nested, graph_[value.block()], name, {});
    } else if (kind == Kind::Tensor) {
      set_type(Type::Tensor, Type::Tensor);
      const Constant* constant = graph_.constant_of(value.value());
      if (constant == nullptr) throw std::logic_error("a tensor attribute is not constant");
      std::string tensor = encode_tensor_header({"", *constant});
      Message<proto::Tensor>(tensor).add_bytes(proto::Tensor::RawData, constant->bytes());
      message.add_message(Field::Tensor, tensor);
    } else if (kind == Kind::Float) {
      set_type(Type::Float, Type::Floats);
      value.for_each_leaf([&](const Arg& leaf) {
        message.add_float(is_list ? Field::Floats : Field::Float, static_cast<float>(leaf.real()));
      });
    } else if (kind == Kind::Int) {
      set_type(Type::Int, Type::Ints);
      value.for_each_leaf([&](const Arg& leaf) {
        message.add_int64(is_list ? Field::Ints : Field::Int, integer_of(leaf));
      });
    } else {
      set_type(Type::String, Type::Strings);
      value.for_each_leaf([&](const Arg& leaf) {
        message.add_string(is_list ? Field::Strings : Field::String, view_of(leaf.text()));
      });
    }
  }

  const Program& program_;
  const Graph& graph_;
  ValueNames names_;
  EncodedGraph encoded_;
};

}  // namespace

EncodedGraph encode_graph(const Program& program) { return GraphEncoder(program).encode(); }

std::string encode_tensor_header(const Initializer& tensor) {
  const bool has_nibbles = !tensor.nibble_sizes.empty();
  std::string bytes;
  Message<proto::Tensor> message(bytes);
  for (const int64_t size : has_nibbles ? tensor.nibble_sizes : tensor.constant.sizes)
    message.add_int64(proto::Tensor::Dims, size);
  message.add_int32(proto::Tensor::DataType,
                    has_nibbles ? proto::kInt4 : element_type(tensor.constant.dtype));
  message.add_string(proto::Tensor::Name, view_of(tensor.name));
  return bytes;
}

}  // namespace pt2c::onnx
