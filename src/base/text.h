#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace pt2c {

std::string_view trim(std::string_view text);
std::vector<std::string_view> split(std::string_view text, char separator);
/// The text before the first `separator`, or all of it.
std::string_view before(std::string_view text, std::string_view separator);
/// The text after the first `separator`, or nothing.
std::string_view after(std::string_view text, std::string_view separator);
bool contains(std::string_view text, std::string_view part);
/// Whether `word` is one of the space-separated `words`.
bool is_one_of(std::string_view word, std::string_view words);
/// Whether `text` is `pattern`, in which `*` stands for any text.
bool matches_wildcards(std::string_view pattern, std::string_view text);

std::optional<int64_t> parse_integer(std::string_view text);
std::optional<double> parse_real(std::string_view text);
/// The shortest text that reads back as `value`, and never looks like an integer.
std::string format_real(double value);
/// Such as `97.8 MB`.
std::string format_bytes(uint64_t bytes);
/// A number with perhaps a unit, such as `90MB` or `1.5 GiB`.
std::optional<uint64_t> parse_bytes(std::string_view text);
/// Such as `1 node` and `2 nodes`.
std::string counted(uint64_t count, std::string_view noun);

/// The length of the well-formed UTF-8 character at the start of `text`, or 0.
size_t utf8_length(std::string_view text);
/// `text` with control characters and malformed UTF-8 escaped, so it cannot steer a terminal.
std::string printable(std::string_view text);

template <typename Range, typename Show>
std::string join(const Range& items, std::string_view separator, Show show) {
  std::string text;
  bool first = true;
  for (const auto& item : items) {
    if (!first) text += separator;
    text += show(item);
    first = false;
  }
  return text;
}

template <typename Range>
std::string join(const Range& items, std::string_view separator) {
  return join(items, separator, [](std::string_view item) { return item; });
}

}  // namespace pt2c
