#pragma once

#include "base/json_writer.h"
#include "pt2c/diagnostic.h"

namespace pt2c {

void write_location(JsonWriter& json, const Location& location);
void write_diagnostic(JsonWriter& json, const Diagnostic& diagnostic);

}  // namespace pt2c
