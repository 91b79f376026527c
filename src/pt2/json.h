#pragma once

#include <simdjson.h>

#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "archive/storage.h"

namespace pt2c {

/// A part of a JSON document. Asking it for what it is not throws an Error.
class Json {
 public:
  explicit Json(simdjson::dom::element element, std::string_view key = "the document")
      : element_(element), key_(key) {}

  /// Empty if the member is missing or null.
  std::optional<Json> find(std::string_view key) const;
  Json operator[](std::string_view key) const;
  /// The one member that is set in a union of the export schema, such as `{"as_int": 3}`.
  std::pair<std::string_view, Json> alternative() const;

  std::string_view string() const { return as<std::string_view>("a string"); }
  int64_t integer() const { return as<int64_t>("an integer"); }
  bool boolean() const { return as<bool>("true or false"); }
  /// Also reads "Infinity", "-Infinity" and "NaN".
  double real() const;
  bool is_integer() const { return element_.is_int64(); }
  /// The member's text, or nothing if it is missing.
  std::string_view string_or_empty(std::string_view key) const;

  template <typename Visit>
  void for_each(Visit visit) const {
    for (const simdjson::dom::element item : as<simdjson::dom::array>("a list")) {
      visit(Json(item, key_));
    }
  }

  template <typename Visit>
  void for_each_member(Visit visit) const {
    for (const auto member : as<simdjson::dom::object>("an object")) {
      visit(member.key, Json(member.value, member.key));
    }
  }

 private:
  template <typename T>
  T as(std::string_view expected) const {
    T value{};
    if (element_.get(value) != simdjson::SUCCESS) unexpected(expected);
    return value;
  }
  [[noreturn]] void unexpected(std::string_view expected) const;

  simdjson::dom::element element_;
  std::string_view key_;
};

/// Owns what the Jsons from `root()` point to.
class JsonDocument {
 public:
  explicit JsonDocument(const Storage& entry);

  Json root() const { return Json(root_); }

 private:
  simdjson::dom::parser parser_;
  simdjson::dom::element root_;
};

}  // namespace pt2c
