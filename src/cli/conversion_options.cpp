#include "cli/conversion_options.h"

#include <fmt/core.h>

#include "api/conversion.h"
#include "base/file.h"
#include "base/text.h"

namespace pt2c::cli {
namespace {

std::vector<std::string> codes_of(const Arguments& arguments, std::string_view option) {
  std::vector<std::string> codes;
  for (const std::string& list : arguments.all(option)) {
    for (const std::string_view code : split(list, ',')) codes.emplace_back(trim(code));
  }
  return codes;
}

DimensionLimit limit_from(std::string_view text) {
  const std::optional<int64_t> largest = parse_integer(after(text, "="));
  if (!largest) {
    throw Error(fmt::format("--max-dim takes INPUT:AXIS=N or SYMBOL=N, not `{}`", printable(text)));
  }
  return {std::string(before(text, "=")), *largest};
}

/// Reads the values of one option into its field.
struct Reader {
  const OptionRow& row;
  const Arguments& arguments;

  std::string text() const { return arguments.text(row.flag); }

  double number_in(std::string_view item) const {
    if (const std::optional<double> number = parse_real(trim(item))) return *number;
    throw Error(
        fmt::format("{} takes {} in numbers, not `{}`", row.flag, row.value, printable(text())));
  }

  void operator()(bool& field) const { field = !field; }
  void operator()(std::optional<int>& field) const { field = arguments.integer(row.flag); }
  void operator()(std::optional<std::string>& field) const { field = text(); }
  void operator()(OptionRow::Strings& field) const { field = arguments.all(row.flag); }
  void operator()(WeightStorage& field) const { field = weight_storage_named(text()); }
  void operator()(std::optional<WeightType>& field) const { field = weight_type_named(text()); }
  void operator()(std::optional<OptionRow::Strings>& field) const {
    field = format_taking(row.flag).parse_kernels(InputFile(text()).contents(), text());
  }
  void operator()(std::vector<DimensionLimit>& field) const {
    for (const std::string& each : arguments.all(row.flag)) field.push_back(limit_from(each));
  }
  void operator()(std::optional<double>& field) const { field = number_in(text()); }
  void operator()(std::vector<double>& field) const {
    const std::string list = text();
    for (const std::string_view item : split(list, ',')) field.push_back(number_in(item));
  }
  void operator()(std::optional<uint64_t>& field) const {
    field = parse_bytes(text());
    if (!field)
      throw Error(
          fmt::format("{} takes a size such as 90MB, not `{}`", row.flag, printable(text())));
  }
  void operator()(OptionRow::Pairs& field) const {
    for (const std::string& each : arguments.all(row.flag)) {
      // An operator's schema has signs of its own, in its defaults.
      const size_t sign = contains(before(each, "="), "(") ? each.rfind('=') : each.find('=');
      if (sign == 0 || sign == std::string::npos)
        throw Error(fmt::format("{} takes {}, not `{}`", row.flag, row.value, printable(each)));
      if (!field.emplace(each.substr(0, sign), each.substr(sign + 1)).second)
        throw Error(fmt::format("{} gives {} twice", row.flag, each.substr(0, sign)));
    }
  }
};

}  // namespace

std::vector<Option> with_lowering_options(std::vector<Option> others,
                                          std::span<const OptionRow> rows) {
  const auto is_list = [](auto field) {
    return requires(ConvertOptions options) { (options.*field).empty(); };
  };
  for (const OptionRow& row : rows) {
    others.push_back(
        {row.flag, row.value, formats_taking(row.flag) + std::string(row.help),
         std::visit(is_list, row.field) ? Option::Use::Repeated : Option::Use::Optional,
         row.choices});
  }
  return others;
}

std::vector<Option> with_conversion_options(std::vector<Option> others) {
  others = with_lowering_options(std::move(others));
  others.insert(
      others.end(),
      {
          {"--deny", "CODES", "Make errors of these, such as W0401,W0402", Option::Use::Repeated},
          {"--warn", "CODES", "Make warnings of these", Option::Use::Repeated},
          {"--ignore", "CODES", "Leave these out", Option::Use::Repeated},
      });
  return others;
}

ConvertOptions conversion_options(const Arguments& arguments, std::span<const OptionRow> rows) {
  ConvertOptions options;
  for (const OptionRow& row : rows) {
    if (arguments.has(row.flag))
      std::visit([&](auto field) { Reader{row, arguments}(options.*field); }, row.field);
  }
  options.levels = {codes_of(arguments, "--deny"), codes_of(arguments, "--warn"),
                    codes_of(arguments, "--ignore")};
  return options;
}

Option allow_option() {
  return {"--allow", "OP", "Let aten, core and edge accept this operator", Option::Use::Repeated};
}

Option list_kernels_option() {
  return {"--list-kernels", "",
          formats_taking("--kernels") +
              "print only the kernels that the model needs, for a selective build"};
}

std::string kernel_list(const RuntimeNeeds& needs) { return join(needs.kernels, ",") + "\n"; }

}  // namespace pt2c::cli
