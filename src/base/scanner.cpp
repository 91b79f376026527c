#include "base/scanner.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "base/text.h"
#include "pt2c/error.h"

namespace pt2c {

void Scanner::skip_space() {
  while (!rest_.empty() && std::isspace(rest_[0] & 0xff) != 0) rest_.remove_prefix(1);
}

bool Scanner::at_end() {
  skip_space();
  return rest_.empty();
}

bool Scanner::sees(std::string_view token) {
  skip_space();
  return rest_.starts_with(token);
}

bool Scanner::accept(std::string_view token) {
  if (!sees(token)) return false;
  rest_.remove_prefix(token.size());
  return true;
}

void Scanner::expect(std::string_view token) {
  if (!accept(token)) fail(fmt::format("expected `{}`", token));
}

std::string_view Scanner::word(std::string_view extra) {
  skip_space();
  const auto belongs = [&](char c) {
    return std::isalnum(c & 0xff) != 0 || c == '_' || extra.find(c) != std::string_view::npos;
  };
  const std::string_view found(rest_.begin(),
                               std::find_if_not(rest_.begin(), rest_.end(), belongs));
  rest_.remove_prefix(found.size());
  return found;
}

std::string Scanner::quoted(char quote) {
  expect({&quote, 1});
  std::string text;
  for (; !rest_.starts_with(quote); rest_.remove_prefix(1)) {
    const bool escaped = rest_.starts_with('\\');
    if (escaped) rest_.remove_prefix(1);
    if (rest_.empty()) fail("a string has no end");
    text += escaped && rest_[0] == 'n' ? '\n' : rest_[0];
  }
  rest_.remove_prefix(1);
  return text;
}

std::string_view Scanner::until_closing(char open, char close) {
  size_t depth = 1;
  for (size_t i = 0; i < rest_.size(); ++i) {
    if (rest_[i] == open) ++depth;
    if (rest_[i] != close || --depth > 0) continue;
    const std::string_view inside = rest_.substr(0, i);
    rest_.remove_prefix(i + 1);
    return inside;
  }
  fail(fmt::format("expected `{}`", close));
}

void Scanner::fail(std::string_view problem) const {
  const auto line = std::count(text_.begin(), text_.end() - rest_.size(), '\n') + 1;
  const std::string place = contains(text_, "\n") ? fmt::format(", line {}", line) : "";
  const std::string_view next = before(rest_, "\n").substr(0, 32);
  throw Error(fmt::format("malformed {}{}: {} at {}", what_, place, problem,
                          next.empty() ? "the end" : fmt::format("`{}`", next)));
}

}  // namespace pt2c
