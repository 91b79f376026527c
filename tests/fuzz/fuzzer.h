#pragma once

#include <string_view>

#include "pt2/package.h"
#include "pt2c/model.h"

namespace pt2c {

/// Each fuzzer defines this. It may throw an Error; any other exception is a finding.
void fuzz(std::string_view input);

/// A graph's JSON, with the weights of the newest sample archive.
Model model_from_json(std::string_view json);
Model model_from_ir_text(std::string_view text);

/// Does what `inspect` does, and checks the dialects.
void describe(const Model& model);

/// Reads the elements of each weight, unless there are very many.
void read_elements(const Weights& weights);

}  // namespace pt2c
