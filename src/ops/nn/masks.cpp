#include "ops/nn/masks.h"

#include <algorithm>

#include "ops/core/check.h"
#include "ops/ops.h"

namespace pt2c {
namespace {

/// A mask may use a part twice, so there can be exponentially many paths.
constexpr int kMostSteps = 256;

Tensor operand(const Args* args, size_t position) { return tensor_of((*args)[position]); }

/// The element at `index` is the offset plus the sum of `index[axis] * slopes[axis]`.
struct Ramp {
  Ints slopes;
  Offset offset;

  int64_t slope(int64_t axis_from_end) const {
    return std::ssize(slopes) < -axis_from_end ? 0 : slopes.end()[axis_from_end];
  }
};

std::optional<Ramp> combined(const Ramp& a, const Ramp& b, int64_t sign) {
  if (a.offset.varying && b.offset.varying) return std::nullopt;
  Ramp sum{Ints(std::max(a.slopes.size(), b.slopes.size())),
           {a.offset.known + b.offset.known * sign, a.offset.varying}};
  for (int64_t axis = -std::ssize(sum.slopes); axis < 0; ++axis)
    sum.slopes.end()[axis] = a.slope(axis) + sign * b.slope(axis);
  if (const MaybeTensor x = b.offset.varying) sum.offset.varying = sign > 0 ? *x : -*x;
  return sum;
}

std::optional<Ramp> ramp_through(const std::vector<Element>& elements, const Ints& sizes) {
  constexpr int64_t kModest = int64_t{1} << 40;
  const auto is_modest = [](Element each) {
    return each.integer > -kModest && each.integer < kModest;
  };
  if (elements.empty() || !std::ranges::all_of(elements, is_modest)) return std::nullopt;
  Ramp ramp{Ints(sizes.size()), {elements[0].integer}};
  int64_t stride = 1;
  for (size_t axis = sizes.size(); axis-- > 0; stride *= sizes[axis]) {
    if (sizes[axis] > 1) ramp.slopes[axis] = elements[stride].integer - elements[0].integer;
    for (int64_t i = stride; i < std::ssize(elements); ++i) {
      if (i / stride % sizes[axis] > 0 &&
          elements[i].integer - elements[i - stride].integer != ramp.slopes[axis])
        return std::nullopt;
    }
  }
  return ramp;
}

/// The slopes of a view that only adds and drops axes of size 1.
std::optional<Ramp> viewed(Ramp ramp, const Shape& from, const Shape& to) {
  Ints slopes(to.size());
  size_t old = 0;
  for (size_t axis = 0; axis < to.size(); ++axis) {
    if (to[axis].is(1)) continue;
    while (old < from.size() && from[old].is(1)) ++old;
    if (old == from.size() || !from[old].is(to[axis])) return std::nullopt;
    slopes[axis] = ramp.slopes[old++];
  }
  ramp.slopes = slopes;
  return ramp;
}

/// Whether `part` has the last two sizes of `whole`, or is broadcast along them from a static 1.
bool lines_up(Tensor part, Tensor whole) {
  return std::ranges::all_of(axis_range(-std::min<int64_t>(part.rank(), 2), 0), [&](int64_t axis) {
    return part.size(axis).is(1) || part.size(axis).is(whole.size(axis));
  });
}

class Reader {
 public:
  explicit Reader(Tensor mask) : mask_(mask) {}

  /// Narrows the band to where `x` is `wanted`.
  void keep_where(Tensor x, bool wanted) {
    if (++steps_ > kMostSteps || !lines_up(x, mask_) || !understands(x, wanted))
      band.is_whole = false;
  }

  /// The lowest float hides a key as -inf does, as long as its query sees another.
  void keep_unhidden(Tensor bias) {
    constexpr double kHiding = -1e30;
    bias = without_views(bias);
    if (const auto elements = known_elements(bias)) {
      const auto is_plain = [](Element each) { return each.real == 0 || each.real <= kHiding; };
      band.is_whole = std::ranges::all_of(*elements, is_plain);
      return keep_where(bias > kHiding, true);
    }
    if (const auto triangle = triangle_of(bias); triangle && triangle->filling <= kHiding)
      return keep_where(bias, false);
    const Args* choice = made_by("aten::where.self", bias);
    const auto is_filled = [&](size_t side, bool hides) {
      const double value = filling_of(operand(choice, side)).value_or(NAN);
      return hides ? value <= kHiding : value == 0;
    };
    for (const bool wanted : {true, false}) {
      if (choice != nullptr && is_filled(1, !wanted) && is_filled(2, wanted))
        return keep_where(operand(choice, 0), wanted);
    }
    band.is_whole = false;
  }

  Band band;

 private:
  /// Looks through what only broadcasts, or changes the axes of size 1 before the last two.
  static Tensor without_views(Tensor x) {
    for (const std::string_view op : {"aten::expand", "aten::view"}) {
      const Args* args = made_by(op, x);
      if (args == nullptr) continue;
      const Tensor source = operand(args, 0);
      const bool keeps_matrices = source.rank() >= 2 && x.rank() >= 2 &&
                                  source.size(-1).is(x.size(-1)) && source.size(-2).is(x.size(-2));
      if (op == "aten::expand" || keeps_matrices) return without_views(source);
    }
    return x;
  }

  static std::optional<double> filling_of(Tensor x) {
    x = without_views(x);
    if (const Args* filled = made_by("aten::full", x)) return known_value(operand(filled, 1));
    const auto elements = known_elements(x);
    if (!elements || elements->empty()) return std::nullopt;
    const auto is_same = [&](Element each) { return each.real == elements->front().real; };
    return std::ranges::all_of(*elements, is_same) ? std::optional(elements->front().real)
                                                   : std::nullopt;
  }

  /// One value on one side of a diagonal, and zeros on the other.
  struct Triangle {
    double filling;
    Dim diagonal;
    bool is_lower;
  };

  static std::optional<Triangle> triangle_of(Tensor x) {
    const Args* lower = made_by("aten::tril", x);
    const Args* args = lower != nullptr ? lower : made_by("aten::triu", x);
    const auto filling = args != nullptr ? filling_of(operand(args, 0)) : std::nullopt;
    if (!filling || *filling == 0) return std::nullopt;
    return Triangle{*filling, (*args)[1].dim(), lower != nullptr};
  }

  bool understands(Tensor x, bool wanted) {
    x = without_views(x);
    if (const std::optional<double> value = filling_of(x)) return (*value != 0) == wanted;
    if (!lines_up(x, mask_)) return false;
    if (const auto elements = known_elements(x)) return is_band(*elements, x, wanted);
    if (const std::optional<Triangle> triangle = triangle_of(x)) {
      const int64_t sign = triangle->is_lower == wanted ? 1 : -1;
      return is_bound({{x.size(-2).is(1) ? 0 : -sign, x.size(-1).is(1) ? 0 : sign},
                       {triangle->diagonal * -sign + (wanted ? 0 : 1)}});
    }
    if (const Args* negated = made_by("aten::logical_not", x)) {
      keep_where(operand(negated, 0), !wanted);
      return true;
    }
    if (const Args* both = made_by(wanted ? "aten::logical_and" : "aten::logical_or", x)) {
      for (const size_t side : {0, 1}) keep_where(operand(both, side), wanted);
      return true;
    }
    const Args* strict = made_by("aten::lt.Tensor", x);
    const Args* compared = strict != nullptr ? strict : made_by("aten::le.Tensor", x);
    if (compared == nullptr) return false;
    const std::optional<Ramp> lesser = ramp_of(operand(compared, wanted ? 0 : 1));
    const std::optional<Ramp> greater = ramp_of(operand(compared, wanted ? 1 : 0));
    std::optional<Ramp> excess = lesser && greater ? combined(*lesser, *greater, -1) : std::nullopt;
    if (!excess) return false;
    if ((strict != nullptr) == wanted) excess->offset.known = excess->offset.known + 1;
    return is_bound(*excess);
  }

  /// Notes the bound that `excess <= 0` is, if it is one.
  bool is_bound(const Ramp& excess) {
    const int64_t sign = excess.slope(-1);
    const bool is_one_query = mask_.size(-2).is(1);
    const auto others =
        std::ranges::count_if(excess.slopes, [](int64_t slope) { return slope != 0; });
    if (std::abs(sign) != 1 || others != (is_one_query ? 1 : 2) ||
        excess.slope(-2) != (is_one_query ? 0 : -sign))
      return false;
    std::optional<Offset>& bound = sign > 0 ? band.last : band.first;
    if (bound) return false;
    bound = sign > 0 ? combined({}, excess, -1).value().offset : excess.offset;
    return true;
  }

  bool is_band(const std::vector<Element>& elements, Tensor x, bool wanted) {
    if (x.rank() < 2 || !x.numel().is(mask_.size(-2) * mask_.size(-1)) || band.first || band.last)
      return false;
    const int64_t keys = x.size(-1).constant_term();
    const auto shows = [&](int64_t i) { return (elements[i].integer != 0) == wanted; };
    const auto diagonal = [&](int64_t i) { return i % keys - i / keys; };
    int64_t first = INT64_MAX;
    int64_t last = INT64_MIN;
    for (const int64_t i : axis_range(0, std::ssize(elements))) {
      if (!shows(i)) continue;
      first = std::min(first, diagonal(i));
      last = std::max(last, diagonal(i));
    }
    band.last = {last};
    if (surely(1 - x.size(-2) < first)) band.first = {first};
    return std::ranges::all_of(axis_range(0, std::ssize(elements)), [&](int64_t i) {
      return shows(i) == (first <= diagonal(i) && diagonal(i) <= last);
    });
  }

  std::optional<Ramp> ramp_of(Tensor x) {
    if (++steps_ > kMostSteps || x.dtype() != DType::Int64) return std::nullopt;
    if (const auto elements = known_elements(x))
      return ramp_through(*elements, static_sizes(x.shape()).value());
    if (const Args* size = made_by("pt2c::size", x)) return Ramp{{}, {(*size)[0].dim()}};
    if (const Args* range = made_by("aten::arange.start_step", x);
        range != nullptr && (*range)[0].is(Arg::Kind::Int) && (*range)[2] == Arg(1)) {
      return Ramp{{x.size(0).is(1) ? 0 : 1}, {(*range)[0].dim()}};
    }
    if (const std::optional<Ramp> ramp = ramp_from_operands(x)) return ramp;
    if (!x.numel().is(1)) return std::nullopt;
    return Ramp{Ints(x.shape().size()), {0, reshape(x, {})}};
  }

  std::optional<Ramp> ramp_from_operands(Tensor x) {
    if (const Args* view = made_by("aten::view", x)) {
      const std::optional<Ramp> ramp = ramp_of(operand(view, 0));
      return ramp ? viewed(*ramp, operand(view, 0).shape(), x.shape()) : std::nullopt;
    }
    const Args* sum = made_by("aten::add.Tensor", x);
    const Args* terms = sum != nullptr ? sum : made_by("aten::sub.Tensor", x);
    if (terms == nullptr || !lines_up(operand(terms, 0), x) || !lines_up(operand(terms, 1), x))
      return std::nullopt;
    const std::optional<Ramp> a = ramp_of(operand(terms, 0));
    const std::optional<Ramp> b = ramp_of(operand(terms, 1));
    return a && b ? combined(*a, *b, sum != nullptr ? 1 : -1) : std::nullopt;
  }

  Tensor mask_;
  int steps_ = 0;
};

bool is_never_below(Dim a, Dim b) { return unassumed_difference(a, b).min >= 0; }

}  // namespace

Tensor Offset::value() const { return varying ? *varying + Tensor(known) : Tensor(known); }

bool Band::ends_at_query(Dim queries, Dim keys) const {
  if (!last) return queries.is(1);
  return !last->varying && last->known.is(keys - queries);
}

bool Band::shows_each_query_a_key(Dim queries, Dim keys) const {
  const Offset end = last.value_or(Offset{keys - queries});
  return is_whole && !end.varying && is_never_below(end.known, 0) &&
         (!first || (!first->varying && is_never_below(end.known, first->known) &&
                     is_never_below(keys - queries, first->known)));
}

Band band_of(Tensor mask) {
  if (mask.rank() < 2) return {.is_whole = false};
  Reader reader(mask);
  if (is_bool(mask.dtype())) {
    reader.keep_where(mask, true);
    return reader.band;
  }
  reader.keep_unhidden(mask);
  const bool is_like_bools = reader.band.shows_each_query_a_key(mask.size(-2), mask.size(-1));
  return is_like_bools ? reader.band : Band{.is_whole = false};
}

}  // namespace pt2c
