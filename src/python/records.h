#pragma once

// The library's results as the classes of python/pt2c/results.py.

#include <nanobind/nanobind.h>

#include "pt2c/check.h"
#include "pt2c/partition.h"
#include "pt2c/progress.h"

namespace pt2c::python {

/// Bytes that are no UTF-8 are escaped, since text from a model may hold any.
nanobind::object to_python(const std::string& text);
nanobind::object to_python(const Location& location);
nanobind::object to_python(const Summary& summary);
nanobind::object to_python(const CheckResult& result);
nanobind::object to_python(const ConvertResult& result);
nanobind::object to_python(const PartitionResult& result);
nanobind::object to_python(const Progress& progress);

}  // namespace pt2c::python
