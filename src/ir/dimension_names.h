#pragma once

// How a user refers to a dynamic dimension: by its symbol, or as `INPUT:AXIS`.

#include <string_view>

#include "ir/program.h"
#include "sym/dim_pool.h"

namespace pt2c {

/// A size that grows with one symbol: `factor * symbol + offset`.
struct NamedDimension {
  Dim size;
  const Atom* symbol;
  int64_t factor;
  int64_t offset;
};

/// Throws an Error that starts with `context` if `name` stands for no such size.
NamedDimension dimension_named(std::string_view name, const Program& program,
                               std::string_view context);

}  // namespace pt2c
