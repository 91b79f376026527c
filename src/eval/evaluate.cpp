#include "eval/evaluate.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "eval/scalar_functions.h"

namespace pt2c {
namespace {

/// An Element holds neither all of uint64 in order, nor a complex number.
bool is_computable(DType dtype) {
  return dtype != DType::UInt64 && dtype != DType::Float8E8M0FNU && !is_complex(dtype);
}

int64_t integer(const Arg& arg) { return arg.dim().constant_term(); }

int64_t count_of(Ints::const_iterator first, Ints::const_iterator last) {
  return product(Shape(first, last)).constant_term();
}

Constant broadcast(Constant x, const Ints& sizes) {
  x.strides.insert(x.strides.begin(), sizes.size() - x.sizes.size(), 0);
  x.sizes.insert(x.sizes.begin(), sizes.size() - x.sizes.size(), 1);
  for (size_t i = 0; i < sizes.size(); ++i) {
    if (x.sizes[i] == 1) x.strides[i] = 0;
  }
  x.sizes = sizes;
  return x;
}

Constant dense(const Constant& x) { return Constant::from_bytes(x.dtype, x.sizes, x.bytes()); }

bool survives_cast(Element element, DType to) {
  return !element.is_real || !is_integer(to) ||
         (element.real > static_cast<double>(integer_min(to)) - 1 &&
          element.real < static_cast<double>(integer_max(to)) + 1);
}

constexpr std::pair<std::string_view, std::string_view> kReductions[] = {
    {"aten::sum.dim_IntList", "aten::add.Tensor"},
    {"aten::mean.dim", "aten::add.Tensor"},
    {"aten::amax", "aten::maximum"},
    {"aten::amin", "aten::minimum"},
    {"aten::any.dims", "aten::logical_or"}};

class Evaluator {
 public:
  Evaluator(std::vector<Constant> operands, DType dtype, Ints sizes)
      : operands_(std::move(operands)), dtype_(dtype), sizes_(std::move(sizes)) {}

  std::optional<Constant> pointwise(ScalarFunction function) const {
    const auto count = static_cast<size_t>(count_of(sizes_.begin(), sizes_.end()));
    std::array<std::vector<Element>, 3> inputs;
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (i < operands_.size()) inputs[i] = broadcast(operands_[i], sizes_).elements();
      inputs[i].resize(count);
    }
    std::vector<Element> results;
    results.reserve(count);
    for (size_t i = 0; i < count; ++i) {
      const std::optional<Element> result = function(inputs[0][i], inputs[1][i], inputs[2][i]);
      if (!result || !survives_cast(*result, dtype_)) return std::nullopt;
      results.push_back(*result);
    }
    return Constant::from_elements(dtype_, sizes_, results);
  }

  Constant arange(int64_t start, int64_t step) const {
    std::vector<Element> results;
    for (int64_t i = 0; i < sizes_[0]; ++i)
      results.push_back(Element::of_integer(start + i * step));
    return Constant::from_elements(dtype_, sizes_, results);
  }

  Constant cat(int64_t axis) const {
    const auto rows = static_cast<size_t>(count_of(sizes_.begin(), sizes_.begin() + axis));
    std::vector<std::string> parts;
    for (const Constant& operand : operands_) parts.push_back(operand.bytes());
    std::string bytes;
    for (size_t row = 0; row < rows; ++row) {
      for (const std::string& part : parts)
        bytes.append(part, row * (part.size() / rows), part.size() / rows);
    }
    return Constant::from_bytes(dtype_, sizes_, std::move(bytes));
  }

  std::optional<Constant> index_select(int64_t axis) const {
    const Constant& x = operands_[0];
    const int64_t length = x.sizes[static_cast<size_t>(axis)];
    const int64_t rows = count_of(x.sizes.begin(), x.sizes.begin() + axis);
    const auto width = static_cast<size_t>(count_of(x.sizes.begin() + axis + 1, x.sizes.end()) *
                                           info(dtype_).bytes);
    const std::string source = x.bytes();
    const std::vector<Element> indices = operands_[1].elements();
    std::string bytes;
    for (int64_t row = 0; row < rows; ++row) {
      for (const Element index : indices) {
        if (index.integer < 0 || index.integer >= length) return std::nullopt;
        bytes.append(source, static_cast<size_t>(row * length + index.integer) * width, width);
      }
    }
    return Constant::from_bytes(dtype_, sizes_, std::move(bytes));
  }

  /// Each element goes to the result's by `combine`, which is a pointwise primitive.
  std::optional<Constant> reduction(const Ints& axes, std::string_view combine,
                                    bool is_mean) const {
    const Constant& x = operands_[0];
    const auto count = static_cast<size_t>(count_of(sizes_.begin(), sizes_.end()));
    Ints order;
    for (int64_t axis = 0; axis < std::ssize(x.sizes); ++axis) {
      if (std::ranges::count(axes, axis) == 0) order.push_back(axis);
    }
    order.insert(order.end(), axes.begin(), axes.end());
    const std::optional<Constant> rows = x.permuted(order);
    if (!rows || x.numel() == 0) return std::nullopt;
    const ScalarFunction function = scalar_function(combine);
    const std::vector<Element> terms = rows->elements();
    const size_t length = terms.size() / count;
    std::vector<Element> results;
    for (size_t first = 0; first < terms.size(); first += length) {
      Element total = terms[first];
      for (size_t i = 1; i < length; ++i)
        total = function(total, terms[first + i], {}).value_or(total);
      results.push_back(is_mean ? Element::of_real(total.real / static_cast<double>(length))
                                : total);
    }
    return Constant::from_elements(dtype_, sizes_, results);
  }

  Constant cumsum(size_t axis) const {
    const ScalarFunction add = scalar_function("aten::add.Tensor");
    const auto step = static_cast<size_t>(
        count_of(sizes_.begin() + static_cast<ptrdiff_t>(axis) + 1, sizes_.end()));
    std::vector<Element> sums = operands_[0].elements();
    for (size_t i = 0; i < sums.size(); ++i) {
      if (i / step % sizes_[axis] > 0) sums[i] = add(sums[i - step], sums[i], {}).value_or(sums[i]);
    }
    return Constant::from_elements(dtype_, sizes_, sums);
  }

  /// Of floats.
  Constant matmul() const {
    const auto [rows, columns] = std::pair(sizes_.end()[-2], sizes_.back());
    const int64_t terms = operands_[0].sizes.back();
    const auto matrices = [&](const Constant& x) {
      Ints sizes = sizes_;
      std::copy(x.sizes.end() - 2, x.sizes.end(), sizes.end() - 2);
      return broadcast(x, sizes).elements();
    };
    const std::vector<Element> a = matrices(operands_[0]);
    const std::vector<Element> b = matrices(operands_[1]);
    std::vector<Element> results(count_of(sizes_.begin(), sizes_.end()), Element::of_real(0));
    for (int64_t row = 0; row < count_of(sizes_.begin(), sizes_.end() - 1); ++row) {
      for (int64_t k = 0; k < terms; ++k) {
        const Element* across = &b[(row / rows * terms + k) * columns];
        for (int64_t j = 0; j < columns; ++j)
          results[row * columns + j].real += a[row * terms + k].real * across[j].real;
      }
    }
    return Constant::from_elements(dtype_, sizes_, results);
  }

 private:
  std::vector<Constant> operands_;
  DType dtype_;
  Ints sizes_;
};

/// The operands, if all are small constants and all sizes among `args` are static.
std::optional<std::vector<Constant>> constant_operands(const Args& args, const Graph& graph,
                                                       int64_t most_elements) {
  bool known = true;
  std::vector<const Constant*> operands;
  for (const Arg& arg : args) {
    arg.for_each_leaf([&](const Arg& leaf) {
      known = known && leaf.dim().is_static() && !leaf.block();
      if (!known || !leaf.value()) return;
      const Constant* operand = graph.constant_of(leaf.value());
      known =
          operand != nullptr && operand->numel() <= most_elements && is_computable(operand->dtype);
      operands.push_back(operand);
    });
  }
  if (!known) return std::nullopt;
  std::vector<Constant> copies;
  for (const Constant* operand : operands)
    copies.push_back(operand->transforms.empty() ? *operand : dense(*operand));
  return copies;
}

}  // namespace

std::optional<Constant> evaluate_view(const Operator& op, const Args& args, const Type& result,
                                      const Constant& self) {
  const std::optional<Ints> sizes = static_sizes(result.shape);
  if (!sizes) return std::nullopt;
  if (op.name == "aten::view") return self.reshaped(*sizes);
  if (op.name == "aten::permute") {
    Ints axes;
    for (const Arg& axis : args[1].items()) axes.push_back(integer(axis));
    return self.permuted(axes);
  }
  if (op.name == "aten::slice.Tensor" && args[2].dim().is_static() && args[4].dim().is_static()) {
    const auto axis = static_cast<size_t>(integer(args[1]));
    return self.sliced(axis, integer(args[2]), (*sizes)[axis], integer(args[4]));
  }
  return std::nullopt;
}

std::optional<Constant> evaluate(const Operator& op, const Args& args, const Type& result,
                                 const Graph& graph, int64_t most_elements) {
  const std::optional<Ints> sizes = static_sizes(result.shape);
  if (!sizes || !is_computable(result.dtype) || surely(product(result.shape) > most_elements)) {
    return std::nullopt;
  }
  const bool reads_table = op.name == "aten::index_select" || op.name == "aten::matmul";
  const std::optional<std::vector<Constant>> operands =
      constant_operands(args, graph, reads_table ? kMostLookedUpElements : most_elements);
  if (!operands) return std::nullopt;
  const Evaluator evaluator(*operands, result.dtype, *sizes);
  if (const ScalarFunction function = scalar_function(op.name))
    return evaluator.pointwise(function);
  if (op.name == "aten::arange.start_step")
    return evaluator.arange(integer(args[0]), integer(args[2]));
  if (op.name == "aten::cat") return evaluator.cat(integer(args[1]));
  if (op.name == "aten::index_select") return evaluator.index_select(integer(args[1]));
  constexpr int64_t kMostProducts = 16 * kMostLookedUpElements;
  if (op.name == "aten::matmul" && is_floating(result.dtype) &&
      surely(product(result.shape) * operands->front().sizes.back() <= kMostProducts))
    return evaluator.matmul();
  if (operands->size() != 1) return std::nullopt;
  if (op.name == "aten::cumsum" && !sizes->empty()) return evaluator.cumsum(integer(args[1]));
  for (const auto& [reduction, combine] : kReductions) {
    if (op.name != reduction) continue;
    Ints axes;
    for (const Arg& axis : args[1].items()) axes.push_back(integer(axis));
    return evaluator.reduction(axes, combine, op.name == "aten::mean.dim");
  }
  if (op.name == "aten::expand" && most_elements > kMostEvaluatedElements)
    return dense(broadcast(operands->front(), *sizes));
  const std::optional<Constant> view = evaluate_view(op, args, result, operands->front());
  return view || op.name != "aten::view" ? view : dense(operands->front()).reshaped(*sizes);
}

}  // namespace pt2c
