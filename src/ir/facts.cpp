#include "ir/facts.h"

#include <algorithm>

#include "ir/builder.h"

namespace pt2c {
namespace {

/// Larger constants are not read.
constexpr int64_t kMostReadElements = 4096;

Facts facts_of_dtype(DType dtype) {
  if (!is_integer_or_bool(dtype)) return {};
  Facts facts{0, 1, true, false, false, false};
  if (is_bool(dtype)) return facts;
  facts.low = static_cast<double>(integer_min(dtype));
  facts.high = dtype == DType::UInt64 ? 0x1p64 : static_cast<double>(integer_max(dtype));
  return facts;
}

Facts facts_of_elements(const std::vector<Element>& elements) {
  Facts facts{INFINITY, -INFINITY, true, false, false};
  for (const Element each : elements) {
    facts.low = std::fmin(facts.low, each.real);
    facts.high = std::fmax(facts.high, each.real);
    facts.is_whole = facts.is_whole && each.real == std::trunc(each.real);
    facts.may_be_nan = facts.may_be_nan || std::isnan(each.real);
    facts.may_be_negative_zero |= each.real == 0 && std::signbit(each.real);
  }
  if (facts.low > facts.high) facts.low = facts.high = 0;
  facts.may_be_huge = facts.largest_magnitude() >= Facts::kLeastHuge;
  return facts;
}

}  // namespace

Demand& Demand::operator|=(Demand other) {
  reaches_jump |= other.reaches_jump;
  needs_tail |= other.needs_tail;
  is_subtracted |= other.is_subtracted;
  needs_rank |= other.needs_rank;
  return *this;
}

Facts facts_of(Tensor x) {
  Builder& builder = Builder::current();
  std::optional<Facts>& facts = builder.graph()[x.id()].facts;
  if (facts) return *facts;
  const Constant* constant = builder.graph().constant_of(x.id());
  const bool is_read = constant != nullptr && constant->numel() <= kMostReadElements &&
                       !is_complex(x.dtype()) && !is_float8(x.dtype()) &&
                       (builder.reads_weights() || !constant->storage->is_from_archive()) &&
                       !constant->storage->is_derived();
  facts = is_read ? facts_of_elements(constant->elements()) : facts_of_dtype(x.dtype());
  facts->is_fixed = constant != nullptr;
  return *facts;
}

Demand& current_demand() { return Builder::current().demand(); }

bool needs_exact_result(Tensor operand) {
  return current_demand().reaches_jump && !facts_of(operand).is_rounded;
}

}  // namespace pt2c
