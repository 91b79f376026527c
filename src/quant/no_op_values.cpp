// Pointwise operators that leave every value of their dynamic operand as it is.

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>
#include <set>

#include "quant/no_op.h"
#include "quant/queries.h"

namespace pt2c::quant {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNoValue = std::numeric_limits<double>::quiet_NaN();
constexpr int64_t kMostCodes = int64_t{1} << 16;
constexpr int64_t kMostConstantElements = int64_t{1} << 22;
/// For one node. The product of the two limits above would take hours.
constexpr int64_t kMostEvaluations = int64_t{1} << 24;

/// Each formula below is a clamp, a rounding, or affine on either side of 0. One that returns all
/// of these in exact arithmetic therefore returns every number.
constexpr std::array kWitnesses{0.0, 1.0, -1.0, 0.5, kInfinity, -kInfinity};

double as_float32(double x) { return rounded(x, DType::Float32); }

/// PyTorch's kernels may or may not round the product, so there is a value only if both agree.
double add(double a, double b, double alpha) {
  const double fused = a + alpha * b;
  return as_float32(fused) == as_float32(a + as_float32(alpha * b)) ? fused : kNoValue;
}

/// Unlike std::max, these pass on a NaN.
double larger(double a, double b) { return a > b || std::isnan(a) ? a : b; }
double smaller(double a, double b) { return a < b || std::isnan(a) ? a : b; }

struct Formula {
  std::string_view stems;
  /// Of the first three arguments, and exact for float32 once it is rounded.
  double (*apply)(double, double, double);
  /// Whether it returns all of an interval if it returns both ends.
  bool is_decided_by_ends = false;
  /// What None stands for in the second and the third place.
  std::array<double, 2> absent = {kNoValue, kNoValue};
};

using D = double;
constexpr std::array kFormulas{
    Formula{"add", add},
    Formula{"sub subtract", [](D a, D b, D alpha) { return add(a, b, -alpha); }},
    Formula{"rsub", [](D a, D b, D alpha) { return add(b, a, -alpha); }},
    Formula{"mul multiply", [](D a, D b, D) { return a * b; }},
    Formula{"div divide true_divide", [](D a, D b, D) { return a / b; }},
    Formula{"neg negative", [](D a, D, D) { return -a; }},
    Formula{"leaky_relu prelu", [](D a, D slope, D) { return a > 0 ? a : a * slope; }},
    Formula{"floor", [](D a, D, D) { return std::floor(a); }},
    Formula{"ceil", [](D a, D, D) { return std::ceil(a); }},
    Formula{"trunc", [](D a, D, D) { return std::trunc(a); }},
    Formula{"abs absolute", [](D a, D, D) { return std::abs(a); }, true},
    Formula{"relu", [](D a, D, D) { return larger(a, 0); }, true},
    Formula{"relu6", [](D a, D, D) { return smaller(larger(a, 0), 6); }, true},
    Formula{"maximum clamp_min", [](D a, D b, D) { return larger(a, b); }, true},
    Formula{"minimum clamp_max", [](D a, D b, D) { return smaller(a, b); }, true},
    Formula{"clamp clip hardtanh",
            [](D a, D low, D high) { return smaller(larger(a, low), high); },
            true,
            {-kInfinity, kInfinity}},
};

/// Numbers that broadcast against the result.
struct Table {
  Ints sizes;
  std::vector<double> data;

  double at(const Ints& position) const {
    size_t offset = 0;
    for (size_t axis = 0; axis < sizes.size(); ++axis) {
      const int64_t index = position[position.size() - sizes.size() + axis];
      offset = offset * sizes[axis] + (sizes[axis] == 1 ? 0 : index);
    }
    return data[offset];
  }
};

/// Steps to the next position within `sizes`. False after the last.
bool advance(Ints& position, const Ints& sizes) {
  for (size_t axis = sizes.size(); axis-- > 0;) {
    if (++position[axis] < sizes[axis]) return true;
    position[axis] = 0;
  }
  return false;
}

class Prover {
 public:
  Prover(const Index& index, const Formula& formula, ValueId x)
      : index_(index), formula_(formula), x_(x), dtype_(index.graph().dtype_of(x)) {}

  std::optional<std::string> prove(const Node& node) {
    for (size_t place = 0; place < kPlaces; ++place) {
      if (!read_argument(place, place < node.args.size() ? node.args[place] : Arg())) return {};
    }
    // The slopes of `prelu` lie along the second axis.
    if (stem_of(*node.op) == "prelu" && !is_dynamic_[1] && rank() > 1) {
      tables_[1].sizes.assign(rank() - 1, 1);
      tables_[1].sizes[0] = static_cast<int64_t>(tables_[1].data.size());
    }
    read_quantization();
    bool for_any_number = true;
    const bool holds = for_each_case([&](const Case& each) {
      const auto is_returned = [&](double x) { return result_for(each, x) == x; };
      if (std::all_of(kWitnesses.begin(), kWitnesses.end(), is_returned)) return true;
      for_any_number = false;
      return returns_every_code(each);
    });
    if (!holds) return {};
    if (for_any_number) return "with these arguments it returns any number unchanged";
    return fmt::format("it returns the value of each of its input's {} quantised values unchanged",
                       max_ - min_ + 1);
  }

 private:
  static constexpr size_t kPlaces = 3;
  static constexpr size_t kChannel = kPlaces;
  /// What one element meets: a constant for each place, and then its channel.
  using Case = std::array<double, kPlaces + 1>;

  bool read_argument(size_t place, const Arg& arg) {
    Table& table = tables_[place];
    is_dynamic_[place] = arg.value() == x_;
    if (is_dynamic_[place] || arg.is_none()) {
      table.data = {place == 0 ? kNoValue : formula_.absent[place - 1]};
      return true;
    }
    if (arg.is_number() && !arg.is(Arg::Kind::Complex) && arg.dim().is_static()) {
      table.data = {arg.real()};
    } else if (!read_tensor(arg.value(), table)) {
      return false;
    }
    // PyTorch computes the half dtypes in float32.
    if (is_floating(dtype_) && dtype_ != DType::Float64) {
      for (double& each : table.data) each = as_float32(each);
    }
    return true;
  }

  bool read_tensor(ValueId id, Table& table) const {
    if (!id) return false;
    const Shape& shape = index_.graph().type_of(id).shape;
    if (!surely(product(shape) <= kMostConstantElements) || product(shape).is(0)) return false;
    std::optional<std::vector<double>> data = static_data(index_, id);
    if (!data) return false;
    table = {static_sizes(shape).value_or(Ints()), std::move(*data)};
    return true;
  }

  size_t rank() const { return index_.graph().type_of(x_).shape.size(); }

  void read_quantization() {
    tables_[kChannel].data = {0};
    const NodeId dequantize = index_.dequantize_behind(x_);
    if (!dequantize || dtype_ != DType::Float32) return;
    const Quantization* found = index_.quantization(dequantize);
    const size_t axis = found->axis.value_or(0);
    const size_t channels = found->scales.size();
    if (channels > 1 && axis >= rank()) return;
    quantization_ = found;
    min_ = quantization_->min;
    max_ = quantization_->max;
    // A dequantize does not clamp what a wider quantize made.
    if (const Quantization* made = index_.quantization(index_.producer(index_.input(dequantize)))) {
      min_ = std::min(min_, made->min);
      max_ = std::max(max_, made->max);
    }
    if (channels == 1) return;
    Table& table = tables_[kChannel];
    table.sizes.assign(rank() - axis, 1);
    table.sizes[0] = static_cast<int64_t>(channels);
    for (size_t channel = 1; channel < channels; ++channel) {
      table.data.push_back(static_cast<double>(channel));
    }
  }

  /// Whether `holds` for each distinct case. False if the tables do not broadcast.
  template <typename Predicate>
  bool for_each_case(Predicate holds) const {
    Ints sizes;
    for (const Table& table : tables_) {
      if (table.sizes.size() > sizes.size()) {
        sizes.insert(sizes.begin(), table.sizes.size() - sizes.size(), 1);
      }
      auto joint = sizes.rbegin();
      for (auto size = table.sizes.rbegin(); size != table.sizes.rend(); ++size, ++joint) {
        if (*joint == 1) *joint = *size;
        if (*size != 1 && *size != *joint) return false;
      }
    }
    if (!surely(product(to_shape(sizes)) <= kMostConstantElements)) return false;
    std::set<std::array<uint64_t, kPlaces + 1>> seen;
    Ints position(sizes.size(), 0);
    do {
      Case each{};
      for (size_t i = 0; i < each.size(); ++i) each[i] = tables_[i].at(position);
      if (seen.insert(std::bit_cast<decltype(seen)::key_type>(each)).second && !holds(each)) {
        return false;
      }
    } while (advance(position, sizes));
    return true;
  }

  double result_for(Case each, double x) const {
    for (size_t place = 0; place < kPlaces; ++place) {
      if (is_dynamic_[place]) each[place] = x;
    }
    return formula_.apply(each[0], each[1], each[2]);
  }

  bool returns_every_code(const Case& each) {
    if (quantization_ == nullptr || max_ < min_) return false;
    const auto is_returned = [&](int64_t code) {
      const double x = quantization_->value_of(code, static_cast<size_t>(each[kChannel]));
      return as_float32(result_for(each, x)) == x;
    };
    if (!is_returned(min_) || !is_returned(max_)) return false;
    if (formula_.is_decided_by_ends) return true;
    if (max_ - min_ >= kMostCodes) return false;
    evaluations_ += max_ - min_ + 1;
    if (evaluations_ > kMostEvaluations) return false;
    for (int64_t code = min_ + 1; code < max_; ++code) {
      if (!is_returned(code)) return false;
    }
    return true;
  }

  const Index& index_;
  const Formula& formula_;
  ValueId x_;
  DType dtype_;
  std::array<Table, kPlaces + 1> tables_;
  std::array<bool, kPlaces> is_dynamic_ = {};
  /// Null unless each code can be tried.
  const Quantization* quantization_ = nullptr;
  int64_t min_ = 0;
  int64_t max_ = 0;
  int64_t evaluations_ = 0;
};

}  // namespace

std::optional<std::string> prove_values_unchanged(const Index& index, NodeId id, ValueId x) {
  const Formula* formula = row_for(index.stem(id), kFormulas);
  const DType dtype = index.graph().dtype_of(x);
  if (formula == nullptr || !(is_floating(dtype) || is_integer(dtype))) return std::nullopt;
  return Prover(index, *formula, x).prove(index[id]);
}

}  // namespace pt2c::quant
