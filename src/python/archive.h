#pragma once

#include <nanobind/nanobind.h>

namespace pt2c::python {

/// Adds the readers that `verify` screens an archive with.
void define_archive_readers(nanobind::module_& module);

}  // namespace pt2c::python
