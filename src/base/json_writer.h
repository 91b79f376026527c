#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace pt2c {

/// Writes indented JSON. Any bytes may be given as a string: the result is always valid UTF-8.
class JsonWriter {
 public:
  JsonWriter& begin_object() { return open('{'); }
  JsonWriter& end_object() { return close('}'); }
  JsonWriter& begin_array() { return open('['); }
  JsonWriter& end_array() { return close(']'); }
  JsonWriter& key(std::string_view name);

  JsonWriter& string(std::string_view text);
  JsonWriter& integer(int64_t value) { return literal(std::to_string(value)); }
  JsonWriter& real(double value);
  JsonWriter& boolean(bool value) { return literal(value ? "true" : "false"); }
  JsonWriter& null() { return literal("null"); }

  template <typename Range>
  JsonWriter& strings(const Range& items) {
    begin_array();
    for (const auto& item : items) string(item);
    return end_array();
  }

  std::string finish() const { return text_ + "\n"; }

 private:
  JsonWriter& open(char bracket);
  JsonWriter& close(char bracket);
  JsonWriter& literal(std::string_view text);

  std::string text_;
  size_t depth_ = 0;
  bool first_in_scope_ = true;
  bool after_key_ = false;
};

}  // namespace pt2c
