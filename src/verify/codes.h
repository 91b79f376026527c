#pragma once

// Every code, here or in another header, has an entry in data/diagnostics.txt and a file test.

#include "diag/codes.h"

namespace pt2c {

// The graph is not well formed.
inline constexpr Code kModuleCall{"E0107"};
inline constexpr Code kNoStackTrace{"W0108"};

// The graph is not in the dialect.
inline constexpr Code kForbiddenFunction{"E0201"};
inline constexpr Code kUnknownOperator{"E0202"};
inline constexpr Code kNotFunctional{"E0203"};
inline constexpr Code kNotCore{"E0204"};
inline constexpr Code kNotContiguous{"W0205"};
inline constexpr Code kBadDimOrder{"E0206"};
inline constexpr Code kNoEdgeRow{"E0207"};
inline constexpr Code kOtherOverloads{"W0208"};

// The model cannot be given its run-time checks.
inline constexpr Code kUncheckableGuard{"E0320"};

// The model is valid, and probably not what its author meant.
inline constexpr Code kTrainingDropout{"W0401"};
inline constexpr Code kTrainingBatchNorm{"W0402"};
inline constexpr Code kDroppedAssertion{"W0403"};
inline constexpr Code kDroppedGuard{"W0404"};

}  // namespace pt2c
