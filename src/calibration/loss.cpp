#include "calibration/loss.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/text.h"
#include "kernels/arithmetic.h"

namespace pt2c {
namespace {

using Row = std::span<const float>;

/// Whether the value looks like the scores of classes or tokens, to which a constant may be added.
bool has_scores(const Graph& graph, ValueId id) {
  constexpr int64_t kFewestClasses = 10;
  const Shape& shape = graph.type_of(id).shape;
  const Node* node = graph.producer_of(id);
  while (node != nullptr &&
         is_one_of(node->op->name, "aten::view aten::_to_copy aten::select.int aten::slice.Tensor"))
    node = graph.producer_of(node->args[0].value());
  return node != nullptr && !shape.empty() && surely(shape.back() >= kFewestClasses) &&
         (node->op->name == "aten::linear" ||
          (node->op->name == "aten::convolution" && shape.size() == 2));
}

/// Fills `powers` with `exp(x - largest)`, and returns the logarithm of the sum of `exp(x)`.
double log_sum_exp(Row x, std::vector<float>& powers) {
  const float largest = *std::ranges::max_element(x);
  powers.resize(x.size());
  std::ranges::transform(x, powers.begin(), [=](float each) { return each - largest; });
  arithmetic().exp(powers.data(), powers.data(), std::ssize(powers));
  return largest + std::log(std::accumulate(powers.begin(), powers.end(), 0.0));
}

class Comparison {
 public:
  void add(Row exact, Row got) {
    for (size_t i = 0; i < exact.size(); ++i) {
      // A mask's -inf, say, is no signal.
      if (!std::isfinite(exact[i])) continue;
      const double x = exact[i];
      const double y = got[i];
      ++count_;
      sum_ += x;
      errors_ += y - x;
      squares_ += x * x;
      squared_errors_ += (y - x) * (y - x);
    }
  }

  void add_scores(Row exact, Row got) {
    Comparison row;
    row.add(exact, got);
    count_ += row.count_;
    squares_ += row.squares_ - row.sum_ * row.sum_ / row.count_;
    squared_errors_ += row.squared_errors_ - row.errors_ * row.errors_ / row.count_;
    const double shift = log_sum_exp(got, powers_) - log_sum_exp(exact, powers_);
    double total = 0;
    double differences = 0;
    for (size_t i = 0; i < exact.size(); ++i) {
      total += powers_[i];
      differences += powers_[i] * (exact[i] - got[i]);
    }
    divergence_ += std::max(differences / total + shift, 0.0);
    agreements_ += std::ranges::max_element(exact) - exact.begin() ==
                   std::ranges::max_element(got) - got.begin();
    ++rows_;
  }

  OutputLoss result(std::string_view name) const {
    const double spread = squares_ - sum_ * sum_ / std::max(count_, 1.0);
    const double signal = spread > 1e-9 * squares_ ? spread : squares_;
    const double loss = squared_errors_ <= 0 ? 0 : std::sqrt(squared_errors_ / signal);
    OutputLoss all{std::string(name), std::isnan(loss) ? INFINITY : loss, -20 * std::log10(loss),
                   cosine()};
    if (rows_ > 0) all.top1_agreement = agreements_ / rows_;
    if (rows_ > 0) all.kl_divergence = divergence_ / rows_;
    return all;
  }

  void add_to_cosine(Row exact, Row got) {
    for (size_t i = 0; i < exact.size(); ++i) {
      if (!std::isfinite(exact[i])) continue;
      products_[0] += double{exact[i]} * got[i];
      products_[1] += double{exact[i]} * exact[i];
      products_[2] += double{got[i]} * got[i];
    }
  }

 private:
  double cosine() const {
    const double lengths = std::sqrt(products_[1] * products_[2]);
    return lengths > 0 ? products_[0] / lengths : squared_errors_ > 0 ? 0 : 1;
  }

  double count_ = 0, sum_ = 0, errors_ = 0, squares_ = 0, squared_errors_ = 0;
  double rows_ = 0, agreements_ = 0, divergence_ = 0;
  double products_[3] = {};
  std::vector<float> powers_;
};

/// A decoder gives its caches back, and they are not what it is used for.
bool is_grown_cache(const Graph& graph, ValueId id) {
  const Node* node = graph.producer_of(id);
  return node != nullptr && node->op->name == "aten::cat" && graph.type_of(id).shape.size() == 4 &&
         graph.producer_of(node->args[0].items()[0].value()) == nullptr;
}

/// For an output of integers, such as classes: the share that differ stands for the error's power.
OutputLoss loss_of_choices(std::string_view name, size_t output, const std::vector<Arrays>& exact,
                           const std::vector<Arrays>& quantized) {
  double count = 0;
  double agreeing = 0;
  for (size_t call = 0; call < exact.size(); ++call) {
    const Array& x = exact[call][output];
    const Array& y = quantized[call][output];
    count += static_cast<double>(x.numel());
    for (int64_t at = 0; x.sizes() == y.sizes() && at < x.numel(); ++at)
      agreeing += x.at(at).integer == y.at(at).integer ? 1 : 0;
  }
  const double agreement = count > 0 ? agreeing / count : 1;
  const double loss = std::sqrt(1 - agreement);
  return {std::string(name), loss, -20 * std::log10(loss), agreement, agreement};
}

}  // namespace

std::vector<OutputLoss> losses_of(const Program& program, const std::vector<Arrays>& exact,
                                  const std::vector<Arrays>& quantized) {
  const Graph& graph = program.graph;
  std::vector<OutputLoss> losses;
  for (size_t i = 0; i < program.outputs.size(); ++i) {
    const ValueId id = graph.main().outputs[i].value();
    if (!id || program.outputs[i].updates || !is_floating(graph.dtype_of(id)) ||
        (!losses.empty() && is_grown_cache(graph, id))) {
      continue;
    }
    Comparison comparison;
    for (size_t call = 0; call < exact.size(); ++call) {
      // A size that depends on the data may differ.
      if (exact[call][i].sizes() != quantized[call][i].sizes()) continue;
      const Array x = exact[call][i].cast_to(DType::Float32);
      const Array y = quantized[call][i].cast_to(DType::Float32);
      comparison.add_to_cosine(x.floats(), y.floats());
      if (!has_scores(graph, id)) {
        comparison.add(x.floats(), y.floats());
        continue;
      }
      for (int64_t at = 0; at < x.numel(); at += x.size(-1))
        comparison.add_scores(x.floats().subspan(at, x.size(-1)),
                              y.floats().subspan(at, x.size(-1)));
    }
    losses.push_back(comparison.result(program.outputs[i].name));
  }
  if (!losses.empty()) return losses;
  for (size_t i = 0; i < program.outputs.size(); ++i) {
    if (graph.main().outputs[i].value() && !program.outputs[i].updates)
      losses.push_back(loss_of_choices(program.outputs[i].name, i, exact, quantized));
  }
  return losses;
}

double largest_loss(std::span<const OutputLoss> losses) {
  double largest = 0;
  for (const OutputLoss& each : losses) largest = std::max(largest, each.loss);
  return largest;
}

double damage_of(std::span<const OutputLoss> losses) {
  double total = 0;
  for (const OutputLoss& each : losses) total += each.kl_divergence.value_or(each.loss * each.loss);
  return std::isfinite(total) ? total : 1e9;
}

}  // namespace pt2c
