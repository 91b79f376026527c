#pragma once

#include "ir/rules.h"

namespace pt2c {

/// `aten::linear`, which a target may keep whole.
inline Tensor linear_layer(Tensor x, Tensor weight, MaybeTensor bias = {}) {
  return call("aten::linear", {x, weight, bias});
}

}  // namespace pt2c
