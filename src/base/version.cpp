#include "pt2c/version.h"

namespace pt2c {

std::string_view version() { return PT2C_VERSION; }

}  // namespace pt2c
