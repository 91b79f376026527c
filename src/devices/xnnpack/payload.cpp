#include "devices/xnnpack/payload.h"

#include <algorithm>
#include <bit>
#include <map>
#include <set>
#include <stdexcept>
#include <unordered_map>

#include "base/text.h"
#include "devices/xnnpack/op.h"
#include "formats/flat_tables.h"
#include "ir/fingerprint.h"

namespace pt2c::xnnpack {
namespace {

using Kind = Quantization::Kind;

/// The members of the schema's union of nodes, in order.
constexpr std::string_view kNodeKinds =
    "Add FullyConnected Softmax Sigmoid StaticTranspose Clamp Conv2d Div StaticResizeBilinear2D "
    "StaticConstantPad AvgPooling2d Minimum DepthwiseConv2d MaxPooling2d Multiply Subtract Floor "
    "Convert GlobalAvgPooling2d StaticReshape ArgMaxPooling2d SquareRoot Ceiling Hardswish "
    "LeakyReLU Maximum Negate Square ELU Abs PReLU Concatenate2 Concatenate3 Concatenate4 "
    "StaticSlice ScaledDotProductAttention BatchMatrixMultiply Concatenate5 ConvTranspose2d "
    "ReciprocalSquareRoot Log Gelu Tanh Exp Sin Copy Cos ApproxGelu";
/// The runtime repacks the weights and biases of these when it loads. Before ExecuTorch 1.6 it then
/// frees all of a payload's constants, so any other is an operand of the call.
constexpr std::string_view kPackingKinds = "FullyConnected Conv2d DepthwiseConv2d ConvTranspose2d";

// clang-format off
enum class Datatype : int16_t { Float32 = 1, Float16, Int8, ChannelInt8 = 6, ChannelInt32, DynamicInt8 = 9, GroupInt4 };
enum class ValueKind : uint8_t { Tensor = 1, QuantizedTensor };
enum class QuantizationKind : uint8_t { PerChannel = 1, PerTensor, Dynamic, PerGroup };
enum class GraphField : uint8_t { Version, Nodes, Values, Externals, Inputs, Outputs, Constants = 8 };
// clang-format on

constexpr uint32_t kNoId = UINT32_MAX;
constexpr uint32_t kExternalInput = 1;
constexpr uint32_t kExternalOutput = 2;
constexpr uint16_t kHeaderBytes = 30;
constexpr uint32_t kPaddedHeaderBytes = 32;

uint8_t number_of(std::string_view kind) {
  static const std::vector<std::string_view> kKinds = split(kNodeKinds, ' ');
  const auto found = std::ranges::find(kKinds, kind);
  if (found == kKinds.end()) throw std::logic_error("XNNPACK has no node " + std::string(kind));
  return static_cast<uint8_t>(found - kKinds.begin() + 1);
}

Datatype datatype_of(DType dtype, Kind kind) {
  if (kind == Kind::Dynamic) return Datatype::DynamicInt8;
  if (kind == Kind::PerTensor) return Datatype::Int8;
  if (kind == Kind::PerGroup) return Datatype::GroupInt4;
  if (kind == Kind::PerChannel)
    return dtype == DType::Int8 ? Datatype::ChannelInt8 : Datatype::ChannelInt32;
  if (dtype != DType::Float32 && dtype != DType::Float16)
    throw std::logic_error("an XNNPACK value is neither a float nor quantised");
  return dtype == DType::Float32 ? Datatype::Float32 : Datatype::Float16;
}

class PayloadEncoder : Tables {
 public:
  PayloadEncoder(const Graph& graph, ConstantPool& pool)
      : graph_(graph), pool_(pool), ids_(graph.value_count(), kNoId) {
    constants_.push_back(table());
  }

  pte::EncodedDelegate run() {
    add_inputs();
    const Args& outputs = graph_.main().outputs;
    std::vector<std::pair<ValueId, uint32_t>> copies;
    for (const Arg& output : outputs) {
      const ValueId id = output.value();
      const uint32_t external = add_value(id, kExternalOutput);
      // An output must be what one node writes, and nothing else besides.
      if (is_computed(id) && ids_[id.index] == kNoId) {
        ids_[id.index] = external;
      } else {
        copies.emplace_back(id, external);
      }
    }
    graph_.for_each_node([&](const Node& node) {
      if (!packed_fields(node).empty()) packings_[weight_of(node)].insert(packing_of(node));
    });
    for (const NodeId id : graph_.main().nodes) add_node(graph_[id]);
    for (const auto& [id, external] : copies) add_copy(id, external);
    payload_.delegate.payload = with_header(finish(root(outputs.size()), "XN01"));
    return std::move(payload_);
  }

 private:
  static std::string_view kind_of(const Node& node) { return after(node.op->name, "::"); }

  bool is_computed(ValueId id) const {
    const Node* node = graph_.producer_of(id);
    return node != nullptr && kind_of(*node) != kDeclaration;
  }
  /// The input or the constant behind a declaration; any other value itself.
  ValueId declared(ValueId id) const {
    const Node* node = graph_.producer_of(id);
    return node == nullptr || is_computed(id) ? id : node->args[0].items()[0].value();
  }
  Quantization quantization(ValueId id) const {
    const Node* node = graph_.producer_of(id);
    return node != nullptr ? Quantization::from(node->args[3]) : Quantization();
  }

  /// The fields of a layer that hold its weight and its bias; none for another node.
  static std::span<const Arg> packed_fields(const Node& node) {
    if (!is_one_of(kind_of(node), kPackingKinds)) return {};
    const Args& fields = node.args[0].items();
    return {std::ranges::find_if(fields, [](const Arg& each) { return bool(each.value()); }) + 1,
            2};
  }

  void add_constant_inputs() {
    const auto add = [&](const Arg& operand) {
      const ValueId id = operand.value();
      const Constant* constant = id ? graph_.constant_of(declared(id)) : nullptr;
      if (constant == nullptr || ids_[id.index] != kNoId) return;
      ids_[id.index] = add_value(id, kExternalInput);
      payload_.operands.emplace_back(NamedConstant{graph_[declared(id)].name, *constant});
    };
    for (const NodeId id : graph_.main().nodes) {
      const Node& node = graph_[id];
      if (kind_of(node) == kDeclaration) continue;
      const std::span<const Arg> packed = packed_fields(node);
      for (const Arg& field : node.args[0].items()) {
        if (packed.empty() || &field < packed.data()) add(field);
      }
    }
    std::ranges::for_each(graph_.main().outputs, add);
  }

  /// The node for copies would need ExecuTorch 1.1.
  void add_copy(ValueId id, uint32_t to) {
    const Ints axes = axis_range(0, std::ssize(graph_.type_of(id).shape));
    const uint32_t from = id_of(id);
    const Ref same = vector_of<uint32_t>(axes);
    nodes_.push_back(table(number_of(axes.empty() ? "StaticReshape" : "StaticTranspose"),
                           table(static_cast<uint32_t>(axes.size()), same, from, to)));
  }

  /// The external values come first, and their ids are their places in the call.
  void add_inputs() {
    std::unordered_map<uint32_t, size_t> places;
    for (const ValueId input : graph_.main().inputs) places.emplace(input.index, places.size());
    const auto add = [&](ValueId id) {
      const auto place = places.find(declared(id).index);
      if (place == places.end()) return;
      ids_[id.index] = add_value(id, kExternalInput);
      payload_.operands.emplace_back(place->second);
    };
    for (const ValueId input : graph_.main().inputs) {
      if (is_floating(graph_.dtype_of(input))) add(input);
    }
    for (const NodeId id : graph_.main().nodes) add(graph_[id].results[0]);
    add_constant_inputs();
  }

  uint32_t id_of(ValueId id) {
    if (ids_[id.index] == kNoId) ids_[id.index] = add_value(id, 0);
    return ids_[id.index];
  }

  /// The weight cache shares packed weights by the keys of the weight and the bias, so `use` tells
  /// apart what is packed apart. But it finds a key by the address of the bytes. A weight's uses
  /// have one address, so each gets its own copy of the bias.
  uint32_t add_constant(const Constant& constant, std::string_view name, uint64_t use,
                        bool is_stored_apart = false) {
    const Ref key = text(pool_.key_for(constant, name, use, is_stored_apart));
    constants_.push_back(table(UINT64_MAX, constant.byte_size(), key));
    return static_cast<uint32_t>(constants_.size() - 1);
  }

  std::pair<QuantizationKind, Ref> parameters(const Quantization& codes, uint64_t use) {
    if (codes.kind == Kind::Dynamic)
      return {QuantizationKind::Dynamic, table(static_cast<int32_t>(codes.axis))};
    if (codes.kind == Kind::PerTensor) {
      return {QuantizationKind::PerTensor,
              table(static_cast<float>(codes.scale), static_cast<int32_t>(codes.zero))};
    }
    const Constant& stored = *graph_.constant_of(codes.scales);
    if (codes.kind == Kind::PerGroup || stored.storage->is_derived()) {
      const uint32_t data = add_constant(stored, graph_[codes.scales].name, use);
      const auto count = static_cast<uint32_t>(stored.numel());
      const auto axis = static_cast<int32_t>(codes.axis);
      const Ref none = vector(std::vector<float>());
      if (codes.kind == Kind::PerChannel)
        return {QuantizationKind::PerChannel, table(none, axis, data, count)};
      return {QuantizationKind::PerGroup, table(none, int32_t{0}, axis, Ref(), data, count)};
    }
    std::vector<float> scales;
    for (const Element each : stored.elements()) scales.push_back(static_cast<float>(each.real));
    return {QuantizationKind::PerChannel, table(vector(scales), static_cast<int32_t>(codes.axis))};
  }

  uint32_t add_value(ValueId id, uint32_t flags, uint64_t use = 0, bool is_stored_apart = false) {
    const auto number = static_cast<uint32_t>(values_.size());
    const Type& type = graph_.type_of(id);
    const Constant* constant = flags == 0 ? graph_.constant_of(declared(id)) : nullptr;
    const uint32_t data = constant != nullptr ? add_constant(*constant, graph_[declared(id)].name,
                                                             use, is_stored_apart)
                                              : 0;
    // The runtime infers the true sizes at every call, and makes room as they grow.
    std::vector<uint32_t> sizes;
    for (const Dim size : type.shape)
      sizes.push_back(static_cast<uint32_t>(size.static_value().value_or(0)));
    const Quantization codes = quantization(id);
    if (codes.kind == Kind::PerGroup) sizes.back() *= 2;
    const Ref tensor = table(static_cast<int16_t>(datatype_of(type.dtype, codes.kind)),
                             static_cast<uint32_t>(sizes.size()), vector(sizes), data,
                             flags != 0 ? number : kNoId, flags, number);
    if (codes.kind == Kind::None) {
      values_.push_back(tagged(ValueKind::Tensor, tensor));
    } else {
      const auto [kind, numbers] = parameters(codes, use);
      values_.push_back(
          tagged(ValueKind::QuantizedTensor, table(tensor, static_cast<uint8_t>(kind), numbers)));
    }
    return number;
  }

  /// All that decides how the node's weights are packed.
  uint64_t packing_of(const Node& node) const {
    uint64_t hash = number_of(kind_of(node));
    const auto add_quantization = [&](ValueId id) {
      const Quantization codes = quantization(id);
      for (const double each :
           {static_cast<double>(codes.kind), codes.scale, static_cast<double>(codes.zero)})
        hash = hash_combine(hash, std::bit_cast<uint64_t>(each));
      if (codes.scales) hash = fingerprint(*graph_.constant_of(codes.scales), hash);
    };
    for (const Arg& field : node.args[0].items()) {
      hash = hash_combine(hash, static_cast<uint64_t>(field.dim().constant_term()));
      if (field.value()) add_quantization(field.value());
    }
    add_quantization(node.results[0]);
    for (const Dim size : graph_.type_of(packed_fields(node)[0].value()).shape)
      hash = hash_combine(hash, static_cast<uint64_t>(size.constant_term()));
    if (const ValueId bias = is_dynamic(node) ? packed_fields(node)[1].value() : ValueId())
      hash = fingerprint(*graph_.constant_of(declared(bias)), hash);
    return hash;
  }

  /// Such a layer packs its bias too, but the weight cache knows it by its weight alone.
  bool is_dynamic(const Node& layer) const {
    return std::ranges::any_of(layer.args[0].items(), [&](const Arg& field) {
      return field.value() && quantization(field.value()).kind == Kind::Dynamic;
    });
  }

  size_t weight_of(const Node& layer) {
    const ValueId weight = declared(packed_fields(layer)[0].value());
    return pool_.add(*graph_.constant_of(weight), graph_[weight].name);
  }

  /// A layer gets a bias of zeros if nothing else would tell it from another use of its weight.
  uint32_t add_bias(const Node& layer) {
    if (const ValueId bias = packed_fields(layer)[1].value())
      return add_value(bias, 0, packing_of(layer), true);
    if (packings_[weight_of(layer)].size() == 1) return kNoId;
    const int64_t channels = graph_.type_of(layer.results[0]).shape.back().constant_term();
    const Constant zeros =
        Constant::from_bytes(DType::Float32, {channels}, std::string(4 * channels, '\0'));
    const auto number = static_cast<uint32_t>(values_.size());
    const uint32_t data = add_constant(zeros, {}, packing_of(layer), true);
    const Ref sizes = vector_of<uint32_t>(zeros.sizes);
    values_.push_back(
        tagged(ValueKind::Tensor, table(static_cast<int16_t>(Datatype::Float32), uint32_t{1}, sizes,
                                        data, kNoId, uint32_t{0}, number)));
    return number;
  }

  void add_node(const Node& node) {
    if (kind_of(node) == kDeclaration) return;
    const std::span<const Arg> packed = packed_fields(node);
    std::vector<Field> fields;
    for (const Arg& field : node.args[0].items()) {
      if (!packed.empty() && &field == packed.data()) {
        fields.emplace_back(add_value(field.value(), 0, packing_of(node),
                                      is_dynamic(node) && packings_[weight_of(node)].size() > 1));
      } else if (!packed.empty() && &field == &packed[1]) {
        fields.emplace_back(add_bias(node));
      } else if (field.value()) {
        fields.emplace_back(id_of(field.value()));
      } else if (field.is(Arg::Kind::List)) {
        std::vector<uint32_t> items;
        for (const Arg& item : field.items())
          items.push_back(static_cast<uint32_t>(item.dim().constant_term()));
        fields.emplace_back(vector(items));
      } else if (field.is(Arg::Kind::Float)) {
        fields.emplace_back(static_cast<float>(field.real()));
      } else if (field.is(Arg::Kind::Int)) {
        fields.emplace_back(static_cast<uint32_t>(field.dim().constant_term()));
      } else {
        fields.emplace_back(field.text() == kOutputField ? id_of(node.results[0]) : kNoId);
      }
    }
    const Ref content = table_of(fields);
    const auto low = static_cast<float>(node.args[1].real());
    const auto high = static_cast<float>(node.args[2].real());
    const Ref bounds = low == -INFINITY && high == INFINITY ? Ref() : table(low, high);
    nodes_.push_back(table(number_of(kind_of(node)), content, uint32_t{0}, bounds));
  }

  Ref root(size_t output_count) {
    const auto input_count = static_cast<int64_t>(payload_.operands.size());
    const auto externals = input_count + static_cast<int64_t>(output_count);
    const Ref version = text("0");
    const Ref nodes = vector(nodes_);
    const Ref values = vector(values_);
    const Ref inputs = vector_of<uint32_t>(axis_range(0, input_count));
    const Ref outputs = vector_of<uint32_t>(axis_range(input_count, externals));
    const Ref constants = vector(constants_);
    using enum GraphField;
    return sparse_table(At{Version, version}, At{Nodes, nodes}, At{Values, values},
                        At{Externals, static_cast<uint32_t>(externals)}, At{Inputs, inputs},
                        At{Outputs, outputs}, At{Constants, constants});
  }

  /// The constants are named data of the program, so the payload's own section for them is empty.
  static std::string with_header(const std::string& flatbuffer) {
    const auto size = static_cast<uint32_t>(flatbuffer.size());
    std::string header = little_endian(uint32_t{0}) + "XH00" +
                         little_endian(kHeaderBytes, kPaddedHeaderBytes, size,
                                       kPaddedHeaderBytes + size, uint64_t{0});
    header.resize(kPaddedHeaderBytes);
    return header + flatbuffer;
  }

  const Graph& graph_;
  ConstantPool& pool_;
  pte::EncodedDelegate payload_{{"XnnpackBackend", {}}, {}};
  /// By the index of a value of the graph.
  std::vector<uint32_t> ids_;
  /// By the index of a weight in the pool.
  std::map<size_t, std::set<uint64_t>> packings_;
  std::vector<Ref> values_;
  std::vector<Ref> nodes_;
  std::vector<Ref> constants_;
};

}  // namespace

pte::EncodedDelegate encode_payload(const Graph& subgraph, ConstantPool& pool) {
  return PayloadEncoder(subgraph, pool).run();
}

}  // namespace pt2c::xnnpack
