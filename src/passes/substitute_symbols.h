#pragma once

#include <functional>
#include <memory>

#include "ir/program.h"

namespace pt2c {

/// A copy of `source` in a Context of its own, whose sizes have `replace(symbol, its_pool)` for
/// each symbol. It keeps the old Context alive, since names and origins stay there.
std::shared_ptr<Program> substitute_symbols(
    const Program& source, const std::function<Dim(const Atom&, DimPool&)>& replace);

}  // namespace pt2c
