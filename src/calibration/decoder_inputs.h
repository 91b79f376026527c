#pragma once

// The samples of a language model need hold only its tokens. Each is then the start of a sequence.

#include "run/execution.h"

namespace pt2c {

/// Whether the input is a cache, or the mask or the positions under their names in transformers.
bool follows_from_tokens(const Program& program, const Input& input, bool has_first_input);

/// Fills in those of `inputs` that are empty. The first is the tokens.
void add_decoder_inputs(const Program& program, Arrays& inputs);

}  // namespace pt2c
