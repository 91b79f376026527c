// The results of `check` for programs to read: JSON and SARIF.

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "api/diagnostic_json.h"
#include "api/unsupported_kinds.h"
#include "base/text.h"
#include "diag/registry.h"
#include "pt2c/check.h"
#include "pt2c/version.h"

namespace pt2c {
namespace {

void write_verdict(JsonWriter& json, const CheckResult& result) {
  json.begin_object().key("target").string(result.target);
  json.key("fits").boolean(result.fits).key("ok").boolean(result.ok());
  json.key("unsupported").begin_array();
  for (const auto& [op, kind, node_count] : result.unsupported) {
    json.begin_object().key("op").string(op).key("kind").string(name_of(kind));
    json.key("count").integer(static_cast<int64_t>(node_count)).end_object();
  }
  json.end_array().end_object();
}

std::string uri_of(std::string path, std::string root) {
  std::replace(path.begin(), path.end(), '\\', '/');
  if (!root.empty() && !root.ends_with('/')) root += '/';
  if (path.starts_with(root)) path.erase(0, root.size());
  std::string uri = path.starts_with('/') ? "file://" : "";
  for (const char letter : path) {
    const auto byte = static_cast<unsigned char>(letter);
    const bool is_plain =
        (byte < 0x80 && std::isalnum(byte) != 0) || contains("/-._~", {&letter, 1});
    uri += is_plain ? std::string(1, letter) : fmt::format("%{:02X}", byte);
  }
  return uri;
}

class SarifWriter {
 public:
  SarifWriter(std::string archive, std::string root)
      : archive_(std::move(archive)), root_(std::move(root)) {}

  std::string write(const std::vector<Diagnostic>& diagnostics) {
    json_.begin_object().key("$schema").string("https://json.schemastore.org/sarif-2.1.0.json");
    json_.key("version").string("2.1.0").key("runs").begin_array().begin_object();
    tool(diagnostics);
    json_.key("results").begin_array();
    for (const Diagnostic& diagnostic : diagnostics) {
      // Viewers show only a result's first location, so each line gets a result of its own.
      for (const Location& location : diagnostic.locations) result(diagnostic, location);
      if (diagnostic.locations.empty()) result(diagnostic, {archive_, 0, "", "", ""});
    }
    return json_.end_array().end_object().end_array().end_object().finish();
  }

 private:
  void text(std::string_view key, std::string_view value) {
    json_.key(key).begin_object().key("text").string(value).end_object();
  }

  void tool(const std::vector<Diagnostic>& diagnostics) {
    json_.key("tool").begin_object().key("driver").begin_object();
    json_.key("name").string("pt2c").key("version").string(version()).key("rules").begin_array();
    for (const CodeEntry& entry : code_registry()) {
      const auto has_it = [&](const Diagnostic& each) { return each.code == entry.code; };
      if (std::none_of(diagnostics.begin(), diagnostics.end(), has_it)) continue;
      json_.begin_object().key("id").string(entry.code);
      text("shortDescription", entry.title);
      text("fullDescription", entry.explanation);
      text("help", fmt::format("Bad:\n{}\n\nGood:\n{}", entry.bad_example, entry.good_example));
      json_.key("defaultConfiguration").begin_object().key("level").string(name_of(entry.level()));
      json_.end_object().end_object();
    }
    json_.end_array().end_object().end_object();
  }

  void result(const Diagnostic& diagnostic, const Location& location) {
    std::string message = diagnostic.message;
    for (const std::string& note : diagnostic.notes) message += "\nnote: " + note;
    if (!diagnostic.help.empty()) message += "\nhelp: " + diagnostic.help;
    json_.begin_object().key("ruleId").string(diagnostic.code);
    json_.key("level").string(name_of(diagnostic.severity));
    text("message", message);
    json_.key("locations").begin_array().begin_object().key("physicalLocation").begin_object();
    json_.key("artifactLocation").begin_object().key("uri").string(uri_of(location.file, root_));
    json_.end_object();
    if (location.line > 0) {
      json_.key("region").begin_object().key("startLine").integer(location.line).end_object();
    }
    json_.end_object().end_object().end_array();
    json_.key("properties").begin_object().key("target").string(diagnostic.target).end_object();
    json_.end_object();
  }

  JsonWriter json_;
  std::string archive_;
  std::string root_;
};

}  // namespace

std::string to_json(const std::vector<CheckResult>& results,
                    const std::vector<CheckResult>& overview) {
  JsonWriter json;
  json.begin_object().key("diagnostics").begin_array();
  for (const CheckResult& result : results) {
    for (const Diagnostic& diagnostic : result.diagnostics) write_diagnostic(json, diagnostic);
  }
  json.end_array().key("verdicts").begin_array();
  for (const CheckResult& result : results) write_verdict(json, result);
  for (const CheckResult& result : overview) write_verdict(json, result);
  return json.end_array().end_object().finish();
}

std::string to_sarif(const std::vector<Diagnostic>& diagnostics, const std::string& archive,
                     const std::string& root) {
  return SarifWriter(archive, root).write(diagnostics);
}

}  // namespace pt2c
