#include "base/json_writer.h"

#include <fmt/core.h>

#include <cmath>

#include "base/text.h"

namespace pt2c {

JsonWriter& JsonWriter::literal(std::string_view text) {
  if (!after_key_ && depth_ > 0) {
    text_ += first_in_scope_ ? "\n" : ",\n";
    text_.append(2 * depth_, ' ');
  }
  first_in_scope_ = after_key_ = false;
  text_ += text;
  return *this;
}

JsonWriter& JsonWriter::open(char bracket) {
  literal({&bracket, 1});
  ++depth_;
  first_in_scope_ = true;
  return *this;
}

JsonWriter& JsonWriter::close(char bracket) {
  --depth_;
  if (!first_in_scope_) text_.append("\n").append(2 * depth_, ' ');
  first_in_scope_ = false;
  text_ += bracket;
  return *this;
}

JsonWriter& JsonWriter::key(std::string_view name) {
  string(name);
  text_ += ": ";
  after_key_ = true;
  return *this;
}

JsonWriter& JsonWriter::real(double value) {
  return std::isfinite(value) ? literal(format_real(value)) : null();
}

JsonWriter& JsonWriter::string(std::string_view text) {
  literal("\"");
  while (!text.empty()) {
    const size_t length = utf8_length(text);
    const char c = text[0];
    if (length == 0) {
      text_ += "\\ufffd";
    } else if (c == '"' || c == '\\' || c == '\n') {
      text_ += {'\\', c == '\n' ? 'n' : c};
    } else if (length == 1 && (c < 0x20 || c == 0x7f)) {
      text_ += fmt::format("\\u{:04x}", int{c});
    } else {
      text_ += text.substr(0, length);
    }
    text.remove_prefix(length == 0 ? 1 : length);
  }
  text_ += '"';
  return *this;
}

}  // namespace pt2c
