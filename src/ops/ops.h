#pragma once

// The vocabulary of rules. Any other operator is one `call("aten::name", {...})` away.

#include <cmath>

#include "ir/rules.h"
#include "ops/core/create.h"
#include "ops/core/pointwise.h"
#include "ops/core/promotion.h"
#include "ops/core/reduce.h"
#include "ops/core/shape.h"
