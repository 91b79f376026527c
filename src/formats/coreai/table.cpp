#include "formats/coreai/table.h"

#include <fmt/core.h>

#include <map>

#include "base/embedded.h"
#include "base/text.h"

namespace pt2c::coreai {
namespace {

struct Table {
  Table() {
    for (const std::string_view line : split(embedded_file("coreai_operators.txt"), '\n')) {
      const std::vector<std::string_view> words = split(line, ' ');
      const auto number = [&](size_t i) { return parse_integer(words.at(i)).value(); };
      if (line.starts_with("type")) types[words.at(1)] = number(2);
      if (line.starts_with("attribute")) attributes[words.at(1)] = {number(2), number(3)};
      if (!line.starts_with("operator")) continue;
      OperatorRow& row = operators[words.at(1)] = {words.at(2)};
      for (const std::string_view name : split(words.at(3), '|'))
        row.dtypes.add(dtype_named(name).value());
    }
  }

  std::map<std::string_view, uint64_t> types;
  std::map<std::string_view, std::pair<uint64_t, uint64_t>> attributes;
  std::map<std::string_view, OperatorRow> operators;
};

const Table& table() {
  static const Table kTable;
  return kTable;
}

}  // namespace

const OperatorRow* operator_row(std::string_view name) {
  const auto found = table().operators.find(name);
  return found != table().operators.end() ? &found->second : nullptr;
}

uint64_t type_code(std::string_view element) {
  const auto found = table().types.find(element);
  return found != table().types.end() ? found->second : 0;
}

std::pair<uint64_t, uint64_t> attribute_code(std::string_view op, std::string_view value) {
  return table().attributes.at(fmt::format("{}={}", op, value));
}

}  // namespace pt2c::coreai
