#include "devices/xnnpack/op.h"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>

#include "base/embedded.h"
#include "base/text.h"
#include "ir/builder.h"

namespace pt2c::xnnpack {
namespace {

const Node* node_behind(Tensor x) { return Builder::current().graph().producer_of(x.id()); }

std::string_view kind_of(const Node& node) { return after(node.op->name, "::"); }

bool only_picks(const Node& node) {
  return kind_of(node).starts_with("Concatenate") ||
         is_one_of(kind_of(node), "StaticReshape StaticTranspose StaticSlice MaxPooling2d");
}

Tensor emit(std::string_view kind, Args args, const Type& type) {
  Builder& builder = Builder::current();
  const Operator& op = builder.context().operator_named(fmt::format("xnnpack::{}", kind));
  return builder.emit({&op, std::move(args)}, {type})[0];
}

void require_fit(const Shape& shape) {
  require(std::ssize(shape) <= kHighestRank, "XNNPACK's tensors have at most 6 axes");
  for (const Dim size : shape) {
    const std::vector<const Atom*> symbols = symbols_in(size);
    const bool depends_on_data =
        std::ranges::any_of(symbols, [](const Atom* symbol) { return symbol->place.empty(); });
    require(!size.is(0) && !(depends_on_data && possibly(size == 0)), "a tensor may be empty");
  }
}

}  // namespace

Quantization Quantization::of(const Quantizer& quantizer) {
  const auto scale = static_cast<float>(quantizer.scale);
  require(quantizer.dtype == DType::Int8, "it is not quantised to int8");
  require(std::isnormal(scale) && std::isnormal(1 / scale) && scale > 0 &&
              quantizer.zero >= INT8_MIN && quantizer.zero <= INT8_MAX,
          "its scale or its zero point is out of range");
  return {Kind::PerTensor, scale, quantizer.zero};
}

Quantization Quantization::from(const Arg& arg) {
  const Args& items = arg.items();
  const auto integer = [&](size_t i) { return items[i].dim().constant_term(); };
  return {static_cast<Kind>(integer(0)), items[1].real(), integer(2), items[3].value(), integer(4)};
}

Quantization::operator Arg() const {
  return Args{static_cast<int>(kind), scale, zero, scales, axis};
}

Op& Op::flags(int64_t flags) {
  flags_ = flags;
  return *this;
}

Op& Op::clamped(double low, double high) {
  low_ = low;
  high_ = high;
  return *this;
}

Op& Op::quantized(const Quantization& quantization) {
  quantization_ = quantization;
  return *this;
}

Tensor Op::shaped(const Shape& shape, DType dtype) const {
  require_fit(shape);
  Args fields = fields_;
  for (Arg& field : fields) {
    field.replace_leaves([](Arg& leaf) {
      if (leaf.value()) require_fit(Tensor(leaf.value()).shape());
      if (!leaf.is(Arg::Kind::Int)) return;
      const int64_t value = fixed(leaf.dim(), "each of its arguments");
      require(value >= 0 && value <= INT32_MAX, "an argument is out of range");
    });
  }
  fields.insert(fields.end(), {kOutputField, flags_});
  const bool is_codes = quantization_.kind != Quantization::Kind::None;
  return emit(kind_, {fields, low_, high_, quantization_}, {is_codes ? DType::Int8 : dtype, shape});
}

Tensor Op::picking_from(Tensor x, const Shape& shape) const {
  return Op(*this).quantized(quantization_of(x)).shaped(shape, x.dtype());
}

Quantization quantization_of(Tensor x) {
  const Node* node = node_behind(x);
  return node != nullptr ? Quantization::from(node->args[3]) : Quantization();
}

Tensor as_quantized(Tensor codes, const Quantization& quantization) {
  const Node* node = node_behind(codes);
  if (node == nullptr)
    return emit(kDeclaration, {Args{codes}, 0.0, 0.0, quantization}, codes.type());
  const Quantization present = quantization_of(codes);
  if (present == quantization) return codes;
  if (kind_of(*node) == kDeclaration)
    return as_quantized(Tensor(node->args[0].items()[0].value()), quantization);
  if (only_picks(*node)) {
    Args args = node->args;
    args[0].replace_leaves([&](Arg& leaf) {
      if (leaf.value()) leaf = as_quantized(Tensor(leaf.value()), quantization);
    });
    args[3] = quantization;
    return emit(kind_of(*node), std::move(args), codes.type());
  }
  const Tensor steps = Op("Convert", {codes}).shaped(codes.shape()) / present.scale;
  const Tensor values = (steps + (present.zero - quantization.zero)) * quantization.scale;
  return Op("Convert", {values}).quantized(quantization).shaped(codes.shape());
}

Tensor for_picking(Tensor x) {
  constexpr DTypeSet kTaken = {DType::Float32, DType::Float16, DType::Int8};
  if (!kTaken.contains(x.dtype())) refuse("XNNPACK does not take " + to_string(x.dtype()));
  const bool is_bare = x.dtype() == DType::Int8 && node_behind(x) == nullptr;
  return is_bare ? as_quantized(x, {Quantization::Kind::PerTensor}) : x;
}

Trust trust_in(std::string_view kind) {
  static const auto kTable = [] {
    std::unordered_map<std::string_view, Trust> table;
    for (const std::string_view line : split(embedded_file("xnnpack_nodes.txt"), '\n')) {
      if (line.ends_with(" always")) table[before(line, " ")] = Trust::Always;
      if (line.ends_with(" but-for-nan")) table[before(line, " ")] = Trust::ButForNan;
    }
    return table;
  }();
  const auto found = kTable.find(kind);
  return found == kTable.end() ? Trust::Never : found->second;
}

void require_trust(std::string_view kind, Trust least) {
  if (trust_in(kind) < least) refuse(fmt::format("XNNPACK's {} differs from PyTorch's", kind));
}

Tensor clamped(Tensor x, double low, double high) {
  if (low == -INFINITY && high == INFINITY) return x;
  require_trust("Clamp");
  require(!std::isnan(low) && !std::isnan(high), "a bound is NaN");
  // ExecuTorch 1.0 merges this into the bounds of the node before, and errs if the two do not meet.
  const Node* source = Builder::current().graph().producer_of(x.id());
  if (source != nullptr && source->args.size() > 2 && source->args[1].is(Arg::Kind::Float) &&
      (source->args[1].real() > high || source->args[2].real() < std::min(low, high))) {
    x = Op("Negate", {Op("Negate", {x}).shaped(x.shape())}).shaped(x.shape());
  }
  return Op("Clamp", {x}).clamped(std::min(low, high), high).shaped(x.shape());
}

Tensor nan_of(Tensor x) { return clamped(x, -0.0, -0.0); }

Rule& add_float_rule(Rule& rule) {
  rule.promote = Promote::Halves;
  return rule.only({DType::Float32, DType::Float16});
}

bool can_reshape_to(const Shape& shape) {
  return std::ssize(shape) <= kHighestRank &&
         std::ranges::count_if(shape, [](Dim size) { return !size.is_static(); }) <= 1;
}

const Constant& stored(Tensor x, std::string_view what) {
  const Constant* known = Builder::current().graph().constant_of(x.id());
  if (known == nullptr) refuse(fmt::format("its {} is computed at run time", what));
  return *known;
}

}  // namespace pt2c::xnnpack
