#pragma once

#include <optional>

#include "base/json_writer.h"
#include "base/text.h"

namespace pt2c::reporting {

/// Writes the members of the page's objects. All text is made printable, since a character that
/// steers a terminal would hide or reorder text on a page too.
class PageWriter : public JsonWriter {
 public:
  PageWriter& text(std::string_view name, std::string_view value) {
    key(name).string(printable(value));
    return *this;
  }

  /// An absent number is left out.
  PageWriter& number(std::string_view name, std::optional<uint64_t> value) {
    if (value) key(name).integer(static_cast<int64_t>(std::min<uint64_t>(*value, INT64_MAX)));
    return *this;
  }

  template <typename Range>
  PageWriter& texts(std::string_view name, const Range& items) {
    key(name).begin_array();
    for (const auto& item : items) string(printable(item));
    end_array();
    return *this;
  }

  template <typename Range>
  PageWriter& numbers(std::string_view name, const Range& items) {
    key(name).begin_array();
    for (const auto item : items) integer(static_cast<int64_t>(item));
    end_array();
    return *this;
  }

  /// An array with an object for each item, whose members `write(item)` writes.
  template <typename Range, typename Write>
  PageWriter& objects(std::string_view name, const Range& items, Write write) {
    key(name).begin_array();
    for (const auto& item : items) {
      begin_object();
      write(item);
      end_object();
    }
    end_array();
    return *this;
  }
};

}  // namespace pt2c::reporting
