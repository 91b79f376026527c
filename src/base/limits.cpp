#include "base/limits.h"

#include <string>

#include "pt2c/error.h"

namespace pt2c {

void Limit::exceeded() const {
  throw Error("the model is past the limit of " + std::to_string(most) + " " + std::string(what));
}

}  // namespace pt2c
