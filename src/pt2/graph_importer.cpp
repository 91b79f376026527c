#include "pt2/graph_importer.h"

#include <fmt/core.h>

#include <array>

#include "base/limits.h"
#include "base/text.h"
#include "pt2/weights.h"
#include "pt2c/error.h"
#include "schema/spelling.h"
#include "sym/sympy.h"

namespace pt2c {
namespace {

constexpr int64_t kStridedLayout = 7;

template <size_t kCount>
std::string_view enumerator(const std::array<std::string_view, kCount>& names, const Json& number) {
  const auto index = static_cast<size_t>(number.integer());
  return index < kCount ? names[index] : names[0];
}

/// The kind of the items of a list such as `as_ints`; empty if `kind` is no list.
std::string_view item_kind(std::string_view kind) {
  if (kind == "as_nested_tensors") return "as_tensors";
  if (kind == "as_int_lists") return "as_ints";
  if (kind == "as_float_lists") return "as_floats";
  return kind.ends_with('s') ? kind.substr(0, kind.size() - 1) : "";
}

/// Archives before PyTorch 2.10 name a node only by its first result.
std::string_view node_name(const Json& node) {
  std::string_view name = node.string_or_empty("name");
  node["outputs"].for_each([&](const Json& output) {
    const auto [kind, value] = output.alternative();
    const std::string_view key = kind.starts_with("as_sym") ? "as_name" : "name";
    const auto name_after = [&](const Json& result) {
      if (name.empty()) name = result.string_or_empty(key);
    };
    if (kind == "as_tensors") value.for_each(name_after);
    if (is_one_of(kind, "as_tensor as_sym_int as_sym_bool as_sym_float")) name_after(value);
  });
  return name;
}

}  // namespace

std::string help_for_defect(Code code) {
  if (code == kUnsupportedValue)
    return "let the model take and pass only dense tensors and numbers";
  return "export the model again; if a pass edits the graph, call program.validate() after it";
}

GraphImporter::GraphImporter(Program& program, SharedByGraphs& shared, const Json& graph,
                             BlockId block, size_t depth)
    : program_(program), shared_(shared), json_(graph), block_(block), depth_(depth) {
  kNestingLimit.enforce(depth);
  record_types();
}

void GraphImporter::report(Code code, std::string message) {
  program_.defects.push_back({code, std::move(message), origin_, {}, help_for_defect(code)});
}

Dim GraphImporter::size(const Json& sym_int) {
  const auto [kind, value] = sym_int.alternative();
  if (kind == "as_int") return value.integer();
  const std::string_view text = value["expr_str"].string();
  if (const auto known = shared_.sizes.find(text); known != shared_.sizes.end())
    return known->second;
  return shared_.sizes[text] = parse_sympy(text, context().dims);
}

Shape GraphImporter::sizes(const Json& list) {
  Shape shape;
  list.for_each([&](const Json& item) {
    shape.push_back(size(item));
    kRankLimit.enforce(shape.size());
  });
  return shape;
}

void GraphImporter::record_types() {
  json_["tensor_values"].for_each_member([&](std::string_view name, const Json& meta) {
    const Type type{exported_dtype(meta["dtype"].integer()), sizes(meta["sizes"])};
    Layout layout{sizes(meta["strides"]), size(meta["storage_offset"])};
    const bool is_strided = meta["layout"].integer() == kStridedLayout;
    if (!is_strided) layout.strides = contiguous_strides(type.shape);
    const auto is_negative = [](Dim dim) { return surely(dim < 0); };
    if (layout.strides.size() != type.shape.size() ||
        std::any_of(type.shape.begin(), type.shape.end(), is_negative)) {
      throw Error(
          fmt::format("the archive is malformed: {} has impossible sizes or strides", name));
    }
    values_[name] = {context().intern(type), context().keep(std::move(layout)), is_strided};
  });
  const auto record_numbers = [&](std::string_view table, DType dtype) {
    const std::optional<Json> numbers = json_.find(table);
    if (!numbers) return;
    numbers->for_each_member([&](std::string_view name, const Json& value) {
      const Type type = is_integer(dtype) ? Type::of_size(size(value)) : Type::number(dtype);
      values_[name].type = context().intern(type);
    });
  };
  record_numbers("sym_int_values", DType::Int64);
  record_numbers("sym_bool_values", DType::Bool);
  record_numbers("sym_float_values", DType::Float64);
}

ValueId GraphImporter::define(std::string_view name, const Type& unrecorded) {
  Recorded& recorded = values_[name];
  if (recorded.value) report(kRedefinedValue, fmt::format("`{}` is defined twice", name));
  if (recorded.type == nullptr)
    report(kMissingType, fmt::format("`{}` has no recorded type", name));
  if (!recorded.is_strided &&
      !is_one_of(reading_, "aten::sparse_coo_tensor.indices_size aten::coalesce")) {
    report(kUnsupportedValue, "a sparse tensor is supported only as sparse_coo_tensor builds it");
    recorded.is_strided = true;  // Its uses need no error of their own.
  }
  recorded.value = graph().add_value(recorded.type != nullptr ? *recorded.type : unrecorded,
                                     context().keep(name));
  graph()[recorded.value].layout = recorded.layout;
  return recorded.value;
}

ValueId GraphImporter::use(std::string_view name, const Type& unrecorded) {
  const Recorded& recorded = values_[name];
  if (!recorded.is_strided) {
    constexpr std::string_view kReaders =
        "aten::_sparse_mm aten::mm aten::matmul aten::coalesce aten::to_dense aten::sym_size.int";
    if (!is_one_of(reading_, kReaders) || operands_read_ > 0)
      report(kUnsupportedValue, "a sparse matrix may only multiply a dense one, or be made dense");
    has_sparse_operand_ = true;
  }
  ++operands_read_;
  if (recorded.value) return recorded.value;
  report(kUndefinedValue, fmt::format("`{}` is used before it is defined", name));
  return graph().add_value(recorded.type != nullptr ? *recorded.type : unrecorded,
                           context().keep(name));
}

Arg GraphImporter::argument(const Json& json, bool defines) {
  const auto [kind, value] = json.alternative();
  return single_argument(kind, value, defines);
}

Arg GraphImporter::single_argument(std::string_view kind, const Json& json, bool defines) {
  static constexpr std::array<std::string_view, 5> kMemoryFormats{
      "unknown", "contiguous_format", "channels_last", "channels_last_3d", "preserve_format"};
  static constexpr std::array<std::string_view, 8> kLayouts{
      "unknown",    "sparse_coo", "sparse_csr", "sparse_csc",
      "sparse_bsr", "sparse_bsc", "mkldnn",     "strided"};
  const auto value = [&](std::string_view name, const Type& unrecorded) {
    return defines ? define(name, unrecorded) : use(name, unrecorded);
  };

  if (kind == "as_tensor") return value(json["name"].string(), {});
  if (kind == "as_int") return json.integer();
  if (kind == "as_none") return {};
  if (kind == "as_float") return json.real();
  if (kind == "as_bool") return json.boolean();
  // An int fits wherever a Python scalar of any type does.
  if (kind == "as_name") return value(json.string(), Type::number(DType::Int64));
  if (kind == "as_string" || kind == "as_operator") return context().intern(json.string());
  if (kind == "as_scalar_type") return exported_dtype(json.integer());
  if (kind == "as_complex") return Arg::complex(json["real"].real(), json["imag"].real());
  if (kind == "as_graph" && !defines) return subgraph(json["graph"]);
  if (kind == "as_device")
    return Arg::named(Arg::Kind::Device, context().intern(json["type"].string()));
  if (kind == "as_layout") return Arg::named(Arg::Kind::Layout, enumerator(kLayouts, json));
  if (kind == "as_memory_format") {
    return Arg::named(Arg::Kind::MemoryFormat, enumerator(kMemoryFormats, json));
  }
  if (is_one_of(kind, "as_sym_int as_sym_bool as_sym_float as_optional_tensor")) {
    return argument(json, defines);
  }
  if (const std::string_view item = item_kind(kind); !item.empty()) {
    Args items;
    json.for_each([&](const Json& each) {
      // Passes look for subgraphs only among a node's own arguments.
      if (items.emplace_back(single_argument(item, each, defines)).block())
        report(kUnsupportedValue, "a list of subgraphs is not supported");
    });
    return items;
  }
  report(kUnsupportedValue,
         fmt::format("an argument of kind `{}` is not supported", after(kind, "as_")));
  return {};
}

BlockId GraphImporter::subgraph(const Json& json) {
  const BlockId block = graph().add_block();
  GraphImporter nested(program_, shared_, json, block, depth_ + 1);
  nested.origin_ = origin_;
  for (const Arg& input : nested.read_inputs()) graph()[block].inputs.push_back(input.value());
  nested.read_nodes_and_outputs();
  return block;
}

Args GraphImporter::read_inputs() {
  Args inputs;
  json_["inputs"].for_each([&](const Json& input) { inputs.push_back(argument(input, true)); });
  return inputs;
}

void GraphImporter::read_nodes_and_outputs() {
  const Origin* const parent = origin_;
  json_["nodes"].for_each([&](const Json& each) { node(each); });
  origin_ = parent;
  json_["outputs"].for_each([&](const Json& output) {
    const Arg value = argument(output, false);
    if (value.block()) throw Error("the archive is malformed: a graph returns a subgraph");
    graph()[block_].outputs.push_back(value);
  });
}

void GraphImporter::note_overload(const Operator& op, std::string_view target) {
  // Operators that give no tensor, and `scalar_tensor`, stay ATen's in an Edge program.
  const std::vector<Parameter>& results = op.signature.results;
  if (results.empty() || results[0].kind != Parameter::Kind::Tensor ||
      op.name == "aten::scalar_tensor") {
    return;
  }
  ++(is_edge_target(target) ? shared_.edge_overloads : shared_.aten_overloads);
}

void GraphImporter::node(const Json& json) {
  kSavedNodeLimit.enforce(graph().node_count() + 1);
  Node read;
  const std::string_view target = json["target"].string();
  read.op = &context().operator_named(operator_of_target(target));
  const Json metadata = json["metadata"];
  const std::string_view name = node_name(json);
  read.origin = origin_ = context().keep(
      Origin{name.empty() ? after(read.op->base_name(), "::") : context().keep(name), read.op->name,
             context().intern(metadata.string_or_empty("stack_trace")),
             context().intern(metadata.string_or_empty("nn_module_stack"))});
  const size_t earlier_defects = program_.defects.size();
  reading_ = read.op->name;
  operands_read_ = 0;
  has_sparse_operand_ = false;
  json["inputs"].for_each([&](const Json& input) {
    read.names.push_back(context().intern(input["name"].string()));
    read.args.push_back(argument(input["arg"], false));
  });
  json["outputs"].for_each([&](const Json& output) {
    argument(output, true).for_each_leaf([&](const Arg& leaf) {
      read.results.push_back(leaf.value());
    });
  });
  // An argument that could not be read would only be reported again.
  if (program_.defects.size() == earlier_defects) bind_to_schema(read, program_);
  // A dense product would multiply the absent elements too, which matters beside an infinity.
  if (has_sparse_operand_ && is_one_of(reading_, "aten::mm aten::matmul"))
    read.op = &context().operator_named("aten::_sparse_mm");
  reading_ = {};
  note_overload(*read.op, target);
  graph().add_node(block_, std::move(read));
}

}  // namespace pt2c
