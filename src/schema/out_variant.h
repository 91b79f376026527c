#pragma once

#include "schema/operator.h"

namespace pt2c {

/// Whether an out variant writes a result to this parameter.
inline bool is_out(const Parameter& parameter) {
  return parameter.is_keyword_only && parameter.is_mutated;
}

/// The overload that takes the arguments of `op`, and then a tensor to write for each result; null
/// if there is none. An out variant is its own. Where `op` takes all of dtype, layout, device and
/// pin_memory, its out variant takes none of them, so pass arguments on by name.
const Operator* out_variant_of(const Operator& op);

}  // namespace pt2c
