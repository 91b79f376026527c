// Attention, norms and rotary embeddings as composites: functions that a device knows by name, and
// replaces by its own kernels. The names and the attributes are those of Apple's converter.

#include <algorithm>

#include "base/text.h"
#include "devices/accelerators/rules.h"
#include "formats/coreai/op.h"
#include "ir/builder.h"
#include "ops/nn/attention_operands.h"
#include "ops/nn/moments.h"
#include "ops/nn/rotary.h"

namespace pt2c::coreai {
namespace {

/// A formula may call the operator that it defines, which must then be spelled out.
bool may_be_composite(Tensor x) {
  const Builder& builder = Builder::current();
  const bool is_argument = builder.is_in_nested_block() && !builder.graph()[x.id()].producer;
  return !is_argument && !x.numel().is(0);
}

/// `inputs` has a name for each operand. `settings` has pairs of a key and a value. The result has
/// the dtype of the first operand.
Tensor composite(std::string_view name, std::string_view inputs, const Tensors& operands,
                 const Shape& shape, const Args& settings,
                 const std::function<Tensor(const Tensors&)>& formula) {
  // The function must read its sizes from its own arguments.
  std::vector<std::pair<Dim, Dim>> own_sizes;
  Types types;
  for (const Tensor x : operands) {
    for (Dim& size : types.emplace_back(Type{x.dtype(), x.shape()}).shape) {
      if (size.is_static()) continue;
      const auto known =
          std::ranges::find_if(own_sizes, [&](auto each) { return each.first.is(size); });
      size = known != own_sizes.end() ? known->second
                                      : own_sizes.emplace_back(size, data_dependent_size()).second;
    }
  }
  Builder& builder = Builder::current();
  Args names;
  for (const std::string_view each : split(inputs, ' '))
    names.emplace_back(builder.context().intern(each));
  names.resize(operands.size());
  Node node = make_node(builder.context(), kComposite, Args(operands.begin(), operands.end()),
                        Args{name, names, settings});
  node.args.emplace_back(
      builder.block(types, [&](const Tensors& in) { return Tensors{formula(in)}; }));
  return builder.emit_unshared(std::move(node), {{operands[0].dtype(), shape}})[0];
}

Arg setting(std::string_view key, Arg value) { return Args{key, std::move(value)}; }

MaybeTensor attention(Tensor query, Tensor key, Tensor value, MaybeTensor mask, double dropout,
                      bool is_causal, std::optional<double> scale, bool enable_gqa) {
  AttentionOperands in(query, key, value, mask, is_causal, scale, enable_gqa);
  if (is_for_device()) accelerators::limit_mask(in, mask);
  const auto fits = [&](Tensor x) {
    return x.rank() == 4 && x.size(0).is(query.size(0)) && x.size(1).is_static() &&
           x.size(3).is_static() && !x.numel().is(0);
  };
  if (dropout > 0 || !fits(in.query) || !fits(in.key) || !fits(in.value) ||
      !in.key.size(1).is(in.value.size(1)))
    return attend(in, dropout, query.dtype())[0];
  const DType dtype = product_dtype(query.dtype());
  Tensors operands{cast(in.query, dtype), cast(in.key, dtype), cast(in.value, dtype)};
  if (in.bias) operands.push_back(cast(*in.bias, dtype));
  Args settings{setting("is_causal", false), setting("version", 1), setting("window_size", 0)};
  if (scale) settings.insert(settings.begin() + 1, setting("scale", *scale));
  const auto formula = [&](const Tensors& own) {
    AttentionOperands plain(own[0], own[1], own[2], {}, false, scale, in.shares_heads);
    if (own.size() > 3) plain.bias = cast(own[3], plain.query.dtype());
    return attend(plain, 0, dtype)[0];
  };
  const Tensor y = composite("scaled_dot_product_attention", "query key value attn_mask", operands,
                             resized(query, 3, value.size(3)), settings, formula);
  return cast(in.without_blind_rows(y), query.dtype());
}

MaybeTensor rotary(Tensor x, Tensor cos, Tensor sin, bool is_interleaved) {
  if (!may_be_composite(x) || !x.size(-1).is_static()) return {};
  const Args settings{setting("base", 1e4), setting("interleaved", is_interleaved),
                      setting("scale", 1.0), setting("version", 1)};
  return composite(
      "rope", "input cos sin", {x, unsqueeze(cos, 1), unsqueeze(sin, 1)}, x.shape(), settings,
      [&](const Tensors& own) {
        return call(kRotary, {own[0], squeeze(own[1], 1), squeeze(own[2], 1), is_interleaved});
      });
}

/// Empty unless it has the dtype of `x`.
MaybeTensor or_filled(MaybeTensor parameter, Tensor x, const Shape& shape, double neutral) {
  if (!static_sizes(shape) || (parameter && parameter->dtype() != x.dtype())) return {};
  return parameter ? *parameter : full(shape, neutral, x.dtype());
}

MaybeTensor layer_norm(Tensor x, const Shape& shape, MaybeTensor weight, MaybeTensor bias,
                       double eps) {
  weight = or_filled(weight, x, shape, 1);
  bias = or_filled(bias, x, shape, 0);
  if (!may_be_composite(x) || !weight || !bias) return {};
  const Args settings{setting("axes", trailing_axes(x, shape)), setting("eps", eps),
                      setting("version", 1)};
  return composite("layer_norm", "input gamma beta", {x, *weight, *bias}, x.shape(), settings,
                   [&](const Tensors& own) {
                     return call("aten::layer_norm", {own[0], shape, own[1], own[2], eps});
                   });
}

MaybeTensor rms_norm(Tensor x, const Shape& shape, MaybeTensor weight, std::optional<double> eps) {
  weight = or_filled(weight, x, shape, 1);
  if (!may_be_composite(x) || !weight || shape.size() != 1) return {};
  const double added = rms_epsilon(x.dtype(), eps);
  const Args settings{setting("axes", -1), setting("eps", added), setting("version", 1)};
  return composite("rms_norm", "input scale", {x, *weight}, x.shape(), settings,
                   [&](const Tensors& own) {
                     return call("aten::rms_norm", {own[0], shape, own[1], added});
                   });
}

MaybeTensor group_norm(Tensor x, int64_t groups, MaybeTensor weight, MaybeTensor bias, double eps) {
  weight = or_filled(weight, x, {x.size(1)}, 1);
  bias = or_filled(bias, x, {x.size(1)}, 0);
  if (!may_be_composite(x) || !weight || !bias) return {};
  const Args settings{setting("eps", eps), setting("num_channels", x.size(1)),
                      setting("num_groups", groups), setting("version", 1)};
  return composite("group_norm", "input weight bias", {x, *weight, *bias}, x.shape(), settings,
                   [&](const Tensors& own) {
                     return call("aten::group_norm", {own[0], groups, own[1], own[2], eps});
                   });
}

}  // namespace

void add_composite_rules(RuleSet& rules) {
  const auto add = [&](std::string_view op, auto rule) { rules.add(op, rule).only(kFloatsUpTo32); };
  add(kAttention, attention);
  add(kRotary, rotary);
  add("aten::layer_norm", layer_norm);
  add("aten::rms_norm", rms_norm);
  add("aten::group_norm", group_norm);
}

}  // namespace pt2c::coreai
