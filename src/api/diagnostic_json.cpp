#include "api/diagnostic_json.h"

#include "diag/registry.h"

namespace pt2c {

void write_location(JsonWriter& json, const Location& location) {
  json.begin_object().key("file").string(location.file).key("line").integer(location.line);
  json.key("function").string(location.function).key("module").string(location.module);
  json.key("source").string(location.source).end_object();
}

void write_diagnostic(JsonWriter& json, const Diagnostic& diagnostic) {
  json.begin_object().key("code").string(diagnostic.code);
  json.key("severity").string(name_of(diagnostic.severity));
  json.key("target").string(diagnostic.target);
  json.key("message").string(diagnostic.message);
  json.key("op").string(diagnostic.op);
  json.key("nodes").strings(diagnostic.nodes);
  json.key("locations").begin_array();
  for (const Location& location : diagnostic.locations) write_location(json, location);
  json.end_array().key("notes").strings(diagnostic.notes);
  json.key("help").string(diagnostic.help).end_object();
}

}  // namespace pt2c
