// The IR's text form.

#include "fuzzer.h"

void pt2c::fuzz(std::string_view input) { describe(model_from_ir_text(input)); }
