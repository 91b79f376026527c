#include "base/text.h"

#include <fmt/core.h>

#include <cctype>
#include <charconv>
#include <cmath>

namespace pt2c {
namespace {

template <typename T>
std::optional<T> parse_whole(std::string_view text) {
  T value{};
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, value);
  if (error != std::errc() || stop != end) return std::nullopt;
  return value;
}

bool steers_terminal(std::string_view character) {
  const auto first = static_cast<unsigned char>(character[0]);
  const bool c1_control = character >= "\xc2\x80" && character <= "\xc2\x9f";
  const bool reorders_text = (character > "\xe2\x80\xa9" && character < "\xe2\x80\xaf") ||
                             (character > "\xe2\x81\xa5" && character < "\xe2\x81\xaa");
  return first < 0x20 || first == 0x7f || c1_control || reorders_text;
}

}  // namespace

std::string_view trim(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  const size_t first = text.find_first_not_of(kSpace);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(kSpace) - first + 1);
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (size_t at = text.find(separator); at != std::string_view::npos; at = text.find(separator)) {
    parts.push_back(text.substr(0, at));
    text.remove_prefix(at + 1);
  }
  parts.push_back(text);
  return parts;
}

std::string_view before(std::string_view text, std::string_view separator) {
  return text.substr(0, text.find(separator));
}

std::string_view after(std::string_view text, std::string_view separator) {
  const size_t at = text.find(separator);
  return at == std::string_view::npos ? std::string_view() : text.substr(at + separator.size());
}

bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

bool is_one_of(std::string_view word, std::string_view words) {
  if (word.empty() || contains(word, " ")) return false;
  for (size_t at = words.find(word); at != std::string_view::npos; at = words.find(word, at + 1)) {
    const size_t end = at + word.size();
    if ((at == 0 || words[at - 1] == ' ') && (end == words.size() || words[end] == ' '))
      return true;
  }
  return false;
}

bool matches_wildcards(std::string_view pattern, std::string_view text) {
  const std::vector<std::string_view> parts = split(pattern, '*');
  if (parts.size() < 2) return pattern == text;
  if (!text.starts_with(parts[0])) return false;
  text.remove_prefix(parts[0].size());
  for (size_t i = 1; i + 1 < parts.size(); ++i) {
    if (!contains(text, parts[i])) return false;
    text = after(text, parts[i]);
  }
  return text.ends_with(parts.back());
}

std::optional<int64_t> parse_integer(std::string_view text) { return parse_whole<int64_t>(text); }

std::optional<double> parse_real(std::string_view text) { return parse_whole<double>(text); }

std::string format_real(double value) {
  const std::string text = fmt::format("{}", value);
  return text.find_first_of(".en") == std::string::npos ? text + ".0" : text;
}

std::string format_bytes(uint64_t bytes) {
  if (bytes < 1000) return counted(bytes, "byte");
  double scaled = static_cast<double>(bytes) / 1000;
  std::string_view prefixes = "kMGTPE";
  for (; scaled >= 999.95; prefixes.remove_prefix(1)) scaled /= 1000;
  return fmt::format("{:.1f} {}B", scaled, prefixes[0]);
}

std::optional<uint64_t> parse_bytes(std::string_view text) {
  std::string lower(trim(text));
  for (char& letter : lower)
    letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  if (lower.ends_with('b')) lower.pop_back();
  const bool is_binary = lower.ends_with('i');
  if (is_binary) lower.pop_back();
  const size_t power = lower.empty() ? 0 : std::string_view("kmg").find(lower.back()) + 1;
  if (power > 0) lower.pop_back();
  const double bytes =
      parse_real(trim(lower)).value_or(-1) * std::pow(is_binary ? 1024 : 1000, power);
  return bytes >= 0 && bytes < 0x1p63 ? std::optional(static_cast<uint64_t>(bytes)) : std::nullopt;
}

std::string counted(uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

size_t utf8_length(std::string_view text) {
  const auto byte = [&](size_t i) { return i < text.size() ? text[i] & 0xff : 0; };
  if (byte(0) < 0x80) return text.empty() ? 0 : 1;
  if (byte(0) < 0xc2 || byte(0) > 0xf4) return 0;
  const size_t length = byte(0) < 0xe0 ? 2 : (byte(0) < 0xf0 ? 3 : 4);
  for (size_t i = 1; i < length; ++i) {
    if ((byte(i) & 0xc0) != 0x80) return 0;
  }
  const int lead = byte(0) << 8 | byte(1);
  const bool overlong = (lead >= 0xe080 && lead < 0xe0a0) || (lead >= 0xf080 && lead < 0xf090);
  const bool not_a_character = (lead >= 0xeda0 && lead < 0xee00) || lead >= 0xf490;
  return overlong || not_a_character ? 0 : length;
}

std::string printable(std::string_view text) {
  std::string shown;
  while (!text.empty()) {
    const size_t length = utf8_length(text);
    const std::string_view character = text.substr(0, length == 0 ? 1 : length);
    if (length == 0 || steers_terminal(character)) {
      for (const char c : character) shown += fmt::format("\\x{:02x}", c & 0xff);
    } else {
      shown += character;
    }
    text.remove_prefix(character.size());
  }
  return shown;
}

}  // namespace pt2c
