#pragma once

// The IR as text, which `inspect --graph` prints and file tests are written in:
//
//     symbol s0 in [1, 16]
//     input %x: float32[s0, 2]
//     parameter %w: float32[2, 2] strides [1, 2] = [1.0, 2.0, 3.0, 4.0]
//     guard "L['x'].size()[0] % 2 == 0"
//     %y: float32[s0, 2] = aten::linear(%x, %w) at "model.py":7 "y = self.fc(x)" in "fc"
//     output %y
//
// A nested block is an argument: `{ (%a: float32[2]) ...nodes... yield %a }`.

#include <string>
#include <string_view>

#include "ir/program.h"

namespace pt2c {

/// Constants of more than a few elements are printed without their values.
std::string print_program(const Program& program, bool with_locations = false);

/// A constant without values holds zeros. Throws an Error if `text` is malformed.
Program parse_program(std::string_view text);

}  // namespace pt2c
