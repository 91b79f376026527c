#include "pt2/json.h"

#include <fmt/core.h>

#include "base/limits.h"
#include "base/text.h"
#include "pt2c/error.h"

namespace pt2c {
namespace {

/// PyTorch 2.6 writes these words bare, which is not JSON. Later versions quote them.
std::string quote_non_finite(std::string_view text) {
  std::string quoted;
  size_t copied = 0;
  bool in_string = false;
  for (size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (c == '"') in_string = !in_string;
    if (in_string && c == '\\') ++at;
    if (in_string || (c != 'I' && c != '-' && c != 'N')) continue;
    for (const std::string_view word : {"Infinity", "-Infinity", "NaN"}) {
      if (!text.substr(at).starts_with(word)) continue;
      quoted.append(text.substr(copied, at - copied)).append("\"").append(word).append("\"");
      copied = at + word.size();
      at = copied - 1;
      break;
    }
  }
  return quoted.append(text.substr(copied));
}

}  // namespace

void Json::unexpected(std::string_view expected) const {
  throw Error(fmt::format("the archive is malformed: `{}` should be {}", key_, expected));
}

std::optional<Json> Json::find(std::string_view key) const {
  simdjson::dom::element member;
  const bool found = as<simdjson::dom::object>("an object").at_key(key).get(member) == 0;
  return found && !member.is_null() ? std::optional(Json(member, key)) : std::nullopt;
}

Json Json::operator[](std::string_view key) const {
  if (std::optional<Json> member = find(key)) return *member;
  unexpected(fmt::format("an object with `{}`", key));
}

std::string_view Json::string_or_empty(std::string_view key) const {
  const std::optional<Json> member = find(key);
  return member ? member->string() : "";
}

std::pair<std::string_view, Json> Json::alternative() const {
  // ExecuTorch's fork of the schema spells a union as {"$type": ..., "$value": ...}.
  for (const auto member : as<simdjson::dom::object>("an object")) {
    if (member.key == "$type") return {(*this)["$type"].string(), (*this)["$value"]};
    if (!member.value.is_null()) return {member.key, Json(member.value, member.key)};
  }
  unexpected("an object with one member");
}

double Json::real() const {
  if (!element_.is_string()) return as<double>("a number");
  if (const std::optional<double> value = parse_real(string())) return *value;
  unexpected("a number");
}

JsonDocument::JsonDocument(const Storage& entry) {
  static_assert(kJsonDepthLimit.most == simdjson::DEFAULT_MAX_DEPTH);
  simdjson::padded_string text(entry.size());
  if (text.data() == nullptr) throw std::bad_alloc();
  entry.read(0, std::as_writable_bytes(std::span(text.data(), text.size())));
  entry.check();
  simdjson::error_code error = parser_.parse(text).get(root_);
  if (error == simdjson::TAPE_ERROR || error == simdjson::NUMBER_ERROR)
    error = parser_.parse(quote_non_finite(text)).get(root_);
  if (error == simdjson::DEPTH_ERROR) kJsonDepthLimit.exceeded();
  if (error == simdjson::MEMALLOC) throw std::bad_alloc();
  if (error != simdjson::SUCCESS) {
    throw Error(fmt::format("the archive's entry {} is not valid JSON: {}", entry.name(),
                            simdjson::error_message(error)));
  }
}

}  // namespace pt2c
