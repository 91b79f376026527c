// A graph's JSON.

#include "fuzzer.h"

void pt2c::fuzz(std::string_view input) { describe(model_from_json(input)); }
