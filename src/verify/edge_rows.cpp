#include "verify/edge_rows.h"

#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <map>

#include "base/text.h"

namespace pt2c {
namespace {

const OperatorTable& edge_table() {
  static const OperatorTable kTable("edge_rows.txt");
  return kTable;
}

bool is_result(const Parameter& of_row) { return of_row.is_keyword_only; }

/// The row of an operator without an entry: each tensor has a variable of its own.
Signature unconstrained_row(const Operator& op) {
  Signature row;
  const auto add = [&](Parameter parameter, bool as_result) {
    if (parameter.kind != Parameter::Kind::Tensor) return;
    if (parameter.name.empty()) parameter.name = "result";
    parameter.is_keyword_only = as_result;
    parameter.is_optional = parameter.is_optional || as_result;
    parameter.variable = row.variables.size();
    row.variables.push_back({"T", edge_dtypes()});
    row.parameters.push_back(std::move(parameter));
  };
  for (const Parameter& parameter : op.signature.parameters) add(parameter, false);
  for (const Parameter& result : op.signature.results) add(result, true);
  return row;
}

size_t uses_of(size_t variable, const Signature& row) {
  return std::count_if(row.parameters.begin(), row.parameters.end(),
                       [&](const Parameter& each) { return each.variable == variable; });
}

/// The items of a list may differ, as indices do, unless its variable ties them to another tensor.
bool accepts_as_is(const Signature& row, size_t index, DType dtype) {
  const Parameter& parameter = row.parameters[index];
  const size_t variable = parameter.variable.value_or(0);
  return parameter.is_list && uses_of(variable, row) == 1 &&
         row.variables[variable].dtypes.contains(dtype);
}

/// Losing values is worst, and then changing category. Beyond that, a cast that keeps every value
/// should be narrow, and one that cannot should go to one of PyTorch's default dtypes.
int cost_of_cast(DType from, DType to) {
  if (from == to) return 0;
  const int category = info(from).category == info(to).category ? 0 : 50;
  if (holds_every_value(to, from)) return 100 + category + info(to).bytes;
  return 1000 + category + (to == DType::Float32 || to == DType::Int64 ? 0 : 1);
}

/// A call as rows see it. Results have no values yet, so every tensor is known by its dtype alone.
class TensorsOfCall final : public ValueTypes {
 public:
  TensorsOfCall(const Operator& op, const Args& args,
                const std::vector<std::optional<DType>>& results, const ValueTypes& values) {
    for (size_t i = 0; i < op.signature.parameters.size(); ++i) {
      const Parameter& parameter = op.signature.parameters[i];
      if (parameter.kind == Parameter::Kind::Tensor) add_argument(parameter, i, args.at(i), values);
    }
    for (size_t i = 0; i < op.signature.results.size(); ++i) {
      const Parameter& result = op.signature.results[i];
      if (result.kind != Parameter::Kind::Tensor) continue;
      Args items;
      for (size_t at = i; at < results.size() && (at == i || result.is_list); ++at) {
        if (results[at]) items.push_back(tensor_of(*results[at]));
      }
      tensors_.push_back(result.is_list ? Arg(items) : items.empty() ? Arg() : items[0]);
      indices_.push_back(i);
    }
  }

  DType dtype_of(ValueId value) const override { return static_cast<DType>(value.index); }
  bool is_number(ValueId /*value*/) const override { return false; }

  /// Empty if the call fits.
  std::string reason_against(const Signature& row) const {
    if (!scalars_.empty()) {
      return fmt::format("`{}` is a Python scalar, but must be a tensor",
                         row.parameters[scalars_[0]].name);
    }
    for (const Mismatch& each : match(row, tensors_, {}, *this).mismatches) {
      if (!each.parameter || !each.dtype || !accepts_as_is(row, *each.parameter, *each.dtype)) {
        return each.reason;
      }
    }
    return {};
  }

  /// Adds the casts that reach `row` to `misfit`, and returns their cost.
  int reach(const Signature& row, EdgeMisfit& misfit) const {
    int total = 0;
    std::vector<DType> bound;
    for (size_t variable = 0; variable < row.variables.size(); ++variable) {
      const std::vector<DType> dtypes = row.variables[variable].dtypes.members();
      bound.push_back(*std::min_element(dtypes.begin(), dtypes.end(), [&](DType a, DType b) {
        return cost_of_binding(row, variable, a) < cost_of_binding(row, variable, b);
      }));
    }
    for (size_t i = 0; i < tensors_.size(); ++i) {
      const DType dtype = bound[row.parameters[i].variable.value_or(0)];
      const int cost = cost_of(row, i, dtype);
      if (cost == 0 && std::find(scalars_.begin(), scalars_.end(), i) == scalars_.end()) continue;
      (is_result(row.parameters[i]) ? misfit.results : misfit.arguments)
          .push_back({indices_[i], dtype});
      total += cost;
    }
    return total;
  }

 private:
  static Arg tensor_of(DType dtype) { return ValueId(static_cast<size_t>(dtype)); }

  void add_argument(const Parameter& parameter, size_t index, Arg arg, const ValueTypes& values) {
    const auto is_tensor = [&](const Arg& leaf) {
      return leaf.value() && !values.is_number(leaf.value());
    };
    if (!parameter.is_list && !parameter.is_optional && !is_tensor(arg)) {
      scalars_.push_back(tensors_.size());
    }
    arg.replace_leaves([&](Arg& leaf) {
      leaf = is_tensor(leaf) ? tensor_of(values.dtype_of(leaf.value())) : Arg();
    });
    tensors_.push_back(std::move(arg));
    indices_.push_back(index);
  }

  int cost_of(const Signature& row, size_t index, DType wanted) const {
    // A Python scalar becomes a tensor of the dtype that it would have adapted to.
    const bool is_scalar = std::find(scalars_.begin(), scalars_.end(), index) != scalars_.end();
    int cost = 0;
    (is_scalar ? tensors_[0] : tensors_[index]).for_each_leaf([&](const Arg& leaf) {
      if (!leaf.value() || accepts_as_is(row, index, dtype_of(leaf.value()))) return;
      cost = std::max(cost, cost_of_cast(dtype_of(leaf.value()), wanted));
    });
    // Of two rows that are otherwise as near, the one that keeps the results wins.
    return is_result(row.parameters[index]) ? cost + cost / 2 : cost;
  }

  int cost_of_binding(const Signature& row, size_t variable, DType dtype) const {
    int cost = 0;
    for (size_t i = 0; i < tensors_.size(); ++i) {
      if (row.parameters[i].variable == variable) cost += cost_of(row, i, dtype);
    }
    return cost;
  }

  /// In the order of a row's parameters.
  Args tensors_;
  /// Where each stands among the operator's parameters or returns.
  std::vector<size_t> indices_;
  /// The required tensors that are Python scalars instead.
  std::vector<size_t> scalars_;
};

}  // namespace

DTypeSet edge_dtypes() {
  static const DTypeSet kDTypes = edge_table().find("any#0")->signature.variables[0].dtypes;
  return kDTypes;
}

std::vector<const Signature*> edge_rows_of(const Operator& op) {
  thread_local std::map<std::string, std::vector<const Signature*>, std::less<>> known;
  if (const auto found = known.find(op.name); found != known.end()) return found->second;
  std::vector<const Signature*>& rows = known[std::string(op.name)];
  while (const Operator* row = edge_table().find(fmt::format("{}#{}", op.name, rows.size()))) {
    rows.push_back(&row->signature);
  }
  return rows;
}

std::string edge_row_text(const Signature& row) {
  std::vector<std::string> arguments;
  std::vector<std::string> results;
  std::vector<std::string> shared;
  for (const Parameter& parameter : row.parameters) {
    const size_t variable = parameter.variable.value_or(0);
    const auto [name, dtypes] = row.variables[variable];
    const bool is_shared = dtypes.members().size() > 1 && uses_of(variable, row) > 1;
    (is_result(parameter) ? results : arguments)
        .push_back(fmt::format("{}: {}", parameter.name,
                               is_shared ? std::string(name) : to_string(dtypes)));
    const std::string clause = fmt::format(", where {} is {}", name, to_string(dtypes));
    if (is_shared && std::find(shared.begin(), shared.end(), clause) == shared.end()) {
      shared.push_back(clause);
    }
  }
  return fmt::format("({}) -> ({}){}", join(arguments, ", "), join(results, ", "),
                     join(shared, ""));
}

std::optional<EdgeMisfit> edge_misfit(const Operator& op, const Args& args,
                                      const std::vector<std::optional<DType>>& results,
                                      const ValueTypes& values) {
  const TensorsOfCall call(op, args, results, values);
  std::vector<const Signature*> rows = edge_rows_of(op);
  const Signature unconstrained = rows.empty() ? unconstrained_row(op) : Signature();
  if (rows.empty()) rows.push_back(&unconstrained);
  const auto fits = [&](const Signature* row) { return call.reason_against(*row).empty(); };
  if (std::any_of(rows.begin(), rows.end(), fits)) return std::nullopt;

  EdgeMisfit nearest;
  int lowest = std::numeric_limits<int>::max();
  for (const Signature* row : rows) {
    EdgeMisfit misfit;
    const int cost = call.reach(*row, misfit);
    if (cost >= lowest) continue;
    lowest = cost;
    nearest = std::move(misfit);
    nearest.reason = call.reason_against(*row);
    nearest.nearest_row = edge_row_text(*row);
  }
  return nearest;
}

}  // namespace pt2c
