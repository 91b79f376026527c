#include "formats/executorch/edge/kernels.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <unordered_map>

#include "base/embedded.h"
#include "base/text.h"
#include "pt2c/error.h"

namespace pt2c::edge {
namespace {

std::unordered_map<std::string_view, Kernel> read_table() {
  std::unordered_map<std::string_view, Kernel> table;
  // These compute no ATen operator to be held to, so the end-to-end tests run them.
  table["llama::custom_sdpa"] = {"llama::custom_sdpa.out", {DType::Float32}};
  table["quantized_decomposed::embedding_byte.dtype"] = {
      "quantized_decomposed::embedding_byte.dtype_out", {DType::Int8}};
  for (const std::string_view line : split(embedded_file("executorch_kernels.txt"), '\n')) {
    if (line.empty() || line.starts_with('#')) continue;
    const std::vector<std::string_view> fields = split(line, ' ');
    Kernel& kernel = table[fields.at(0)] = {fields.at(1), {}};
    for (const std::string_view name : split(fields.at(2), '|')) {
      if (const std::optional<DType> dtype = dtype_named(name)) kernel.dtypes.add(*dtype);
    }
  }
  return table;
}

bool is_kernel_name(std::string_view word) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '_' || c == ':' || c == '.';
  };
  return std::all_of(word.begin(), word.end(), is_plain) && !before(word, "::").empty() &&
         !after(word, "::").empty();
}

}  // namespace

const Kernel* kernel_of(std::string_view op) {
  static const std::unordered_map<std::string_view, Kernel> kTable = read_table();
  const auto found = kTable.find(op);
  return found == kTable.end() ? nullptr : &found->second;
}

bool is_prim_operator(std::string_view op) {
  return op.starts_with("executorch_prim::") ||
         is_one_of(op, "aten::sym_size.int aten::_local_scalar_dense");
}

KernelSet::KernelSet(const std::optional<std::vector<std::string>>& names) {
  if (names) names_.emplace(names->begin(), names->end());
}

std::vector<std::string> parse_kernel_list(std::string_view text, std::string_view file) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  constexpr size_t kLongestShown = 60;
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  std::vector<std::string> names;
  size_t number = 0;
  for (const std::string_view line : split(text, '\n')) {
    ++number;
    // A lone carriage return ends a comment too.
    std::string words =
        join(split(line, '\r'), " ", [](std::string_view part) { return before(part, "#"); });
    std::replace_if(
        words.begin(), words.end(), [](char c) { return c == ',' || c == '\t'; }, ' ');
    for (const std::string_view word : split(words, ' ')) {
      if (word.empty()) continue;
      if (!is_kernel_name(word)) {
        throw Error(fmt::format("{}:{}: `{}` is not the name of a kernel", file, number,
                                printable(word.substr(0, kLongestShown))),
                    "list names such as aten::add.out in UTF-8, separated by commas or lines");
      }
      names.emplace_back(word);
    }
  }
  return names;
}

}  // namespace pt2c::edge
