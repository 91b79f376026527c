#include "devices/neutron/form.h"

#include <algorithm>
#include <array>
#include <unordered_map>

#include "quant/arguments.h"
#include "quant/groups.h"
#include "quant/memory_order.h"
#include "quant/no_op.h"

namespace pt2c::npu::nxp {
namespace {

using quant::Family;
using quant::Index;

struct Row {
  std::string_view stems;
  Form form;
};

constexpr std::array kForms{
    Row{"abs absolute exp hardswish leaky_relu log rsqrt", Form::Unary},
    Row{"sigmoid tanh", Form::Squash},
    Row{"neg negative", Form::Neg},
    Row{"relu", Form::Relu},
    Row{"hardtanh relu6", Form::Hardtanh},
    Row{"clamp clip clamp_min clamp_max", Form::Clamp},
    Row{"add sub subtract rsub mul multiply", Form::Arithmetic},
    Row{"maximum minimum", Form::Extremum},
    Row{"prelu", Form::Prelu},
    Row{"convolution conv1d conv2d conv3d conv_transpose1d conv_transpose2d conv_transpose3d",
        Form::Convolution},
    Row{"linear addmm mm matmul", Form::Linear},
    Row{"bmm", Form::Bmm},
    Row{"avg_pool1d avg_pool2d", Form::AvgPool},
    Row{"max_pool1d max_pool2d max_pool2d_with_indices", Form::MaxPool},
    Row{"adaptive_avg_pool1d adaptive_avg_pool2d _adaptive_avg_pool2d", Form::AdaptivePool},
    Row{"amax amin mean sum", Form::Reduction},
    Row{"softmax _softmax", Form::Softmax},
    Row{"upsample_nearest2d upsample_bilinear2d", Form::Resize},
    Row{"pad constant_pad_nd", Form::Pad},
    Row{"slice narrow", Form::Slice},
    Row{"cat concat concatenate", Form::Cat},
    Row{"clone _clone_dim_order contiguous dropout", Form::Clone},
};

size_t rank_of(const Index& index, ValueId id) {
  return id ? index.graph().type_of(id).shape.size() : 0;
}

bool is_pool(Form form) { return form >= Form::AvgPool && form <= Form::AdaptivePool; }

/// Whether the passes split `auxiliary` from the `main` node that uses it.
bool splits_before(Form auxiliary, Form main) {
  if (auxiliary == Form::Permute) return main == Form::Linear;
  return auxiliary == Form::View &&
         (main == Form::Linear || main == Form::Convolution || is_pool(main));
}

/// Whether the passes split `auxiliary` from the `main` node whose result it uses.
bool splits_after(Form main, Form auxiliary) {
  if (auxiliary == Form::View) return splits_before(auxiliary, main);
  return (main == Form::Linear || main == Form::Convolution) &&
         (auxiliary == Form::Relu || auxiliary == Form::Hardtanh || auxiliary == Form::Squash);
}

const quant::Quantization* per_tensor(const Index& index, NodeId id, Family family) {
  const quant::Quantization* found = index.quantization(id);
  return found != nullptr && index.family(id) == family && !found->axis ? found : nullptr;
}

void split_clusters(const Index& index, const Forms& forms, Quantizations& held) {
  const auto form = [&](NodeId id) {
    return id && !is_between_views(index, id, forms[id.index]) ? forms[id.index] : Form::None;
  };
  for (const NodeId id : index.nodes()) {
    const ValueId result = index.result(id);
    const NodeId user = index.sole_user(result);
    if (splits_before(form(id), form(user))) {
      held[result.index] = per_tensor(index, index.producer(index.input(id)), Family::Dequantize);
    } else if (splits_after(form(id), form(user))) {
      const std::span<const ValueId> operands = index.operands(id);
      const auto is_held = [&](ValueId operand) { return held[operand.index] != nullptr; };
      if (!std::all_of(operands.begin(), operands.end(), is_held)) continue;
      held[result.index] = per_tensor(index, index.sole_user(index.result(user)), Family::Quantize);
    }
  }
}

bool makes_images(const Index& index, NodeId id, Form form) {
  if (form == Form::Prelu) {
    const ValueId slopes = index[id].arg("weight").value();
    return slopes && !product(index.graph().type_of(slopes).shape).is(1);
  }
  return form == Form::Convolution || form == Form::Resize || is_pool(form);
}

bool keeps_axes(const Index& index, NodeId id, Form form) {
  if (form == Form::Reduction)
    return rank_of(index, index.input(id)) == rank_of(index, index.result(id));
  if (form == Form::None) return quant::is_qdq(index.family(id));
  return form != Form::View && form != Form::Permute && !is_between_views(index, id, form);
}

}  // namespace

Form form_of(const Operator& op) {
  const std::string_view stem = quant::stem_of(op);
  const std::vector<Parameter>& results = op.signature.results;
  // TorchScript's arithmetic on numbers and lists shares these names.
  if (results.empty() || results[0].kind != Parameter::Kind::Tensor || results[0].is_list) {
    return Form::None;
  }
  if (quant::family_of(op) == Family::Reshape) return Form::View;
  if (quant::family_of(op) == Family::Permute) return Form::Permute;
  if (is_one_of(stem, "max min") && op.overload() == "other") return Form::Extremum;
  const Row* row = quant::row_for(stem, kForms);
  if (row == nullptr || (row->form == Form::Clamp && op.overload() == "Tensor")) return Form::None;
  return row->form;
}

Forms forms_of(const Index& index) {
  Forms forms(index.graph().node_count(), Form::None);
  std::unordered_map<const Operator*, Form> known;
  for (const NodeId id : index.nodes()) {
    const auto [entry, is_new] = known.try_emplace(index[id].op);
    if (is_new) entry->second = form_of(*index[id].op);
    Form& form = forms[id.index] = entry->second;
    const std::string_view stem = index.stem(id);
    // Lowering makes a mean of a global pool, and drops a conversion that changes nothing.
    if (stem.starts_with("adaptive_avg") && form == Form::AdaptivePool &&
        quant::are_all(index[id].arg("output_size"), 1)) {
      form = Form::Reduction;
    }
    if (is_one_of(stem, "to _to") && quant::prove_no_op_by_structure(index, id)) form = Form::Clone;
  }
  return forms;
}

bool is_between_views(const Index& index, NodeId id, Form form) {
  const std::string_view stem = index.stem(id);
  if (form == Form::Linear) return rank_of(index, index.result(id)) != 2;
  if (form == Form::Convolution)
    return stem.ends_with("2d") && rank_of(index, index.input(id)) == 3;
  return stem.ends_with("pool1d");
}

Quantizations quantizations_of(const Index& index, const Forms& forms) {
  Quantizations held(index.graph().value_count(), nullptr);
  for (const NodeId id : index.nodes()) {
    const ValueId result = index.result(id);
    if (!result) continue;
    if (index.family(id) == Family::Dequantize) {
      held[result.index] = index.quantization(id);
    } else if (index.family(index.sole_user(result)) == Family::Quantize) {
      held[result.index] = index.quantization(index.sole_user(result));
    }
  }
  split_clusters(index, forms, held);
  return held;
}

std::vector<bool> images_of(const Index& index, const Forms& forms) {
  const Graph& graph = index.graph();
  quant::Groups alike(graph.value_count());
  std::vector<ValueId> seeds;
  const auto join = [&](const std::vector<ValueId>& values) {
    ValueId first;
    for (const ValueId id : values) {
      if (rank_of(index, id) < 3) continue;
      if (!first) first = id;
      alike.join(first.index, id.index);
    }
    return first;
  };
  for (const NodeId id : index.nodes()) {
    const Form form = forms[id.index];
    if (!index.is_live(id) || !keeps_axes(index, id, form)) continue;
    std::vector<ValueId> values(index.operands(id).begin(), index.operands(id).end());
    values.push_back(index.result(id));
    const ValueId member = join(values);
    if (member && (makes_images(index, id, form) ||
                   (form == Form::Clone && quant::is_channels_last(graph, index.result(id))))) {
      seeds.push_back(member);
    }
  }
  // NXP's inference takes the outputs for the operands of one more operator.
  std::vector<ValueId> outputs;
  for_each_value(graph.main().outputs, [&](ValueId id) { outputs.push_back(id); });
  join(outputs);
  for (const ValueId input : graph.main().inputs) {
    if (quant::is_channels_last(graph, input)) seeds.push_back(input);
  }

  std::vector<bool> images(graph.value_count());
  for (const ValueId seed : seeds) images[alike.leader(seed.index)] = true;
  for (uint32_t i = 0; i < images.size(); ++i) images[i] = images[alike.leader(i)];
  return images;
}

}  // namespace pt2c::npu::nxp
