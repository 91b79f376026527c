#pragma once

// The options of a conversion. The command line, its help and completion, Python's keywords and the
// test for the right format all follow from this table. To add an option, give ConvertOptions a
// field and table.cpp a row.

#include <span>
#include <string_view>
#include <variant>

#include "pipeline/format.h"

namespace pt2c {

struct OptionRow {
  template <typename... Types>
  using FieldOf = std::variant<Types ConvertOptions::*...>;
  using Strings = std::vector<std::string>;
  using Pairs = std::map<std::string, std::string>;
  using Field =
      FieldOf<bool, std::optional<int>, std::optional<std::string>, Strings, Pairs, WeightStorage,
              std::optional<WeightType>, std::vector<DimensionLimit>, std::optional<Strings>,
              std::vector<double>, std::optional<double>, std::optional<uint64_t>>;

  /// A flag without a value gives its field the opposite of the default.
  std::string_view flag;
  /// What stands for its value in the help, such as `FILE`.
  std::string_view value;
  /// In Python.
  const char* keyword;
  Field field;
  std::string_view help;
  /// Empty if it takes any value.
  Strings choices = {};

  /// Whether `options` differ from the default in it.
  bool is_given(const ConvertOptions& options) const;
};

std::span<const OptionRow> option_table();

/// Such as `external`. Throws an Error that lists the names if there is none.
WeightStorage weight_storage_named(std::string_view name);

/// Throws an Error if one of `options` is only for other formats.
void require_applicable(const ConvertOptions& options, const Format& format);

}  // namespace pt2c
