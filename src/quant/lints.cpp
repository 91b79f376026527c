#include "quant/lints.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "quant/codes.h"
#include "quant/groups.h"
#include "quant/no_op.h"
#include "quant/queries.h"

namespace pt2c::quant {
namespace {

/// Far above the rounding of a product of float32 scales.
constexpr double kBiasScaleTolerance = 1e-4;
constexpr size_t kMostOperatorsNamed = 4;

/// Nodes that hand floats to each other.
struct Island {
  /// Those that are not auxiliary.
  std::vector<NodeId> operators;
  bool has_float_weight = false;
  bool follows_dequantize = false;
  bool precedes_quantize = false;
};

class Linter {
 public:
  explicit Linter(const Index& index) : index_(index), graph_(index.graph()) {}

  std::vector<Finding> run() {
    for (const NodeId id : index_.nodes()) {
      if (!index_.is_live(id)) continue;
      if (const Quantization* quantization = index_.quantization(id)) {
        check_parameters(id, *quantization);
        if (index_.family(id) == Family::Quantize) check_requantisation(id, *quantization);
      } else {
        check_bias(id);
      }
    }
    for (const auto& [leader, island] : islands()) check_island(island);
    return std::move(findings_);
  }

 private:
  void report(Code code, NodeId id, std::string message, std::string help) {
    findings_.push_back({code, std::move(message), index_[id].origin, {}, std::move(help)});
  }

  void check_parameters(NodeId id, const Quantization& quantization) {
    const std::vector<double>& scales = quantization.scales;
    const Ints& zeros = quantization.zero_points;
    const auto scale = std::find_if(scales.begin(), scales.end(), [&](double each) {
      const double used = rounded(each, quantization.arithmetic);
      return !(used > 0 && std::isfinite(used));
    });
    if (scale != scales.end()) {
      report(kBadScale, id, fmt::format("the scale {} is not positive and finite", *scale),
             "calibrate on finite inputs, and give the observer an `eps` above 0");
    }
    const auto zero = std::find_if(zeros.begin(), zeros.end(), [&](int64_t each) {
      return each < quantization.min || each > quantization.max;
    });
    if (zero != zeros.end()) {
      report(kZeroPointOutOfRange, id,
             fmt::format("the zero point {} is outside the quantised range, {} to {}", *zero,
                         quantization.min, quantization.max),
             "widen the observed range to include 0");
    }
  }

  void check_requantisation(NodeId id, const Quantization& to) {
    const ValueId x = index_.input(id);
    const NodeId before = index_.producer(x);
    if (!before || index_.is_effectively_static(x)) return;
    const bool is_direct = index_.family(before) == Family::Dequantize;
    const Quantization* from = index_.quantization(
        is_direct ? before : index_.dequantize_behind(index_.dynamic_operand(before)));
    if (from == nullptr || from->passes_through(to)) return;
    if (!is_direct && !prove_no_op_by_structure(index_, before)) return;
    // The operator has a line of the user's, which a quantize often lacks.
    report(kNeedlessRequantisation, is_direct ? id : before,
           fmt::format("values are quantised again with nothing computed in between: from ({}) to "
                       "({})",
                       to_string(*from), to_string(to)),
           "give both the same quantisation, with a SharedQuantizationSpec");
  }

  /// An Edge program transposes a linear layer's weight after it dequantises it.
  const Quantization* quantization_of(const Arg& operand) const {
    const NodeId producer = index_.producer(operand.value());
    const bool is_permuted = index_.family(producer) == Family::Permute;
    return index_.quantization(
        index_.dequantize_behind(is_permuted ? index_.input(producer) : operand.value()));
  }

  void check_bias(NodeId id) {
    const Node& node = index_[id];
    const std::string_view stem = index_.stem(id);
    const bool is_addmm = stem == "addmm";
    if (!is_addmm && stem != "linear" && !stem.starts_with("conv")) return;
    const Quantization* input = quantization_of(node.arg(is_addmm ? "mat1" : "input"));
    const Quantization* weight = quantization_of(node.arg(is_addmm ? "mat2" : "weight"));
    const Quantization* bias = quantization_of(node.arg(is_addmm ? "self" : "bias"));
    if (input == nullptr || weight == nullptr || bias == nullptr || input->scales.size() > 1)
      return;
    // The groups of a transposed convolution repeat the scales of its weight.
    for (size_t i = 0; i < std::max(weight->scales.size(), bias->scales.size()); ++i) {
      const double expected = input->scales[0] * weight->scales[i % weight->scales.size()];
      const double actual = bias->scales[i % bias->scales.size()];
      if (std::abs(actual - expected) <= kBiasScaleTolerance * std::abs(expected)) continue;
      report(kBiasScale, id,
             fmt::format("the scale of the bias of {} is {:.6g}, but the input's times the "
                         "weight's is {:.6g}",
                         node.op->name, actual, expected),
             "derive the bias's quantisation from theirs, with a DerivedQuantizationSpec");
      return;
    }
  }

  bool computes(NodeId id) const { return id && index_.is_live(id) && !is_qdq(index_.family(id)); }

  bool is_calibrated(NodeId id, Family family) const {
    return index_.family(id) == family && index_.quantization(id) != nullptr;
  }

  std::map<uint32_t, Island> islands() const {
    Groups groups(graph_.node_count());
    for (const NodeId id : index_.nodes()) {
      if (!computes(id)) continue;
      for (const ValueId x : index_.operands(id)) {
        const NodeId producer = index_.producer(x);
        if (computes(producer) && is_floating(graph_.dtype_of(x))) {
          groups.join(producer.index, id.index);
        }
      }
    }
    std::map<uint32_t, Island> found;
    for (const NodeId id : index_.nodes()) {
      if (computes(id)) add_to(found[groups.leader(id.index)], id);
    }
    return found;
  }

  void add_to(Island& island, NodeId id) const {
    if (!is_auxiliary(index_.family(id))) island.operators.push_back(id);
    const ValueId weight = index_[id].arg("weight").value();
    island.has_float_weight |= index_.is_static(weight) && graph_.type_of(weight).shape.size() > 1;
    for (const ValueId x : index_.operands(id)) {
      island.follows_dequantize |=
          is_calibrated(index_.producer(x), Family::Dequantize) && !index_.is_effectively_static(x);
    }
    for (const NodeId user : index_.users(index_.result(id))) {
      island.precedes_quantize |= is_calibrated(user, Family::Quantize);
    }
  }

  /// One operator between a dequantize and a quantize is a quantised one, and no island.
  void check_island(const Island& island) {
    if (!island.follows_dequantize || !island.precedes_quantize) return;
    if (island.operators.size() < 2 && !island.has_float_weight) return;
    std::set<std::string_view> names;
    for (const NodeId id : island.operators) names.insert(index_[id].op->name);
    const bool has_more = names.size() > kMostOperatorsNamed;
    if (has_more) names.erase(std::next(names.begin(), kMostOperatorsNamed), names.end());
    const std::string message = fmt::format("a float island lies between quantised layers: {}{}",
                                            join(names, ", "), has_more ? " and more" : "");
    for (const NodeId id : island.operators) {
      report(kFloatIsland, id, message,
             "have the quantiser annotate these operators, or replace them by ones that it does");
    }
  }

  const Index& index_;
  const Graph& graph_;
  std::vector<Finding> findings_;
};

}  // namespace

std::vector<Finding> lints(const Index& index) { return Linter(index).run(); }

}  // namespace pt2c::quant
