#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace pt2c {

/// The answer to a question about sizes that are not known until run time.
enum class Truth : uint8_t { No, Unknown, Yes };

inline bool surely(Truth t) { return t == Truth::Yes; }
inline bool possibly(Truth t) { return t != Truth::No; }
inline Truth operator!(Truth t) { return static_cast<Truth>(2 - static_cast<int>(t)); }
inline Truth operator&&(Truth a, Truth b) { return a < b ? a : b; }
inline Truth operator||(Truth a, Truth b) { return a < b ? b : a; }

/// Both ends count. The ends of int64 stand for no bound.
struct Interval {
  static constexpr int64_t kUnbounded = INT64_MAX;
  int64_t min = -kUnbounded;
  int64_t max = kUnbounded;
};

struct Atom;
struct Polynomial;

/// A size: a constant plus an interned polynomial over symbols, floor division, modulo, min and
/// max. It never converts to an integer by itself, as that would freeze a dynamic model.
/// Arithmetic throws an Error on overflow.
class Dim {
 public:
  constexpr Dim() = default;
  template <std::integral T>
  constexpr Dim(T value) : constant_(static_cast<int64_t>(value)) {}
  constexpr Dim(int64_t constant, const Polynomial* polynomial)
      : constant_(constant), polynomial_(polynomial) {}

  bool is_static() const { return polynomial_ == nullptr; }
  std::optional<int64_t> static_value() const {
    return is_static() ? std::optional(constant_) : std::nullopt;
  }
  /// Whether the two are the same expression.
  bool is(Dim other) const {
    return constant_ == other.constant_ && polynomial_ == other.polynomial_;
  }
  Interval range() const;
  size_t hash() const;

  int64_t constant_term() const { return constant_; }
  const Polynomial* polynomial() const { return polynomial_; }
  /// The symbol that this is, with no arithmetic around it; or null.
  const Atom* as_symbol() const;

 private:
  int64_t constant_ = 0;
  const Polynomial* polynomial_ = nullptr;
};

Dim operator+(Dim a, Dim b);
Dim operator-(Dim a, Dim b);
Dim operator-(Dim a);
Dim operator*(Dim a, Dim b);
/// Rounds down, as Python's `//`.
Dim operator/(Dim a, Dim b);
/// Has the sign of `b`, as in Python.
Dim operator%(Dim a, Dim b);
Dim ceil_div(Dim a, Dim b);
Dim min(Dim a, Dim b);
Dim max(Dim a, Dim b);

Truth operator==(Dim a, Dim b);
Truth operator!=(Dim a, Dim b);
Truth operator<(Dim a, Dim b);
Truth operator<=(Dim a, Dim b);
Truth operator>(Dim a, Dim b);
Truth operator>=(Dim a, Dim b);

/// In Python's syntax, such as `2*s0 + (s1 + 1)//2`.
std::string to_string(Dim dim);
/// Each symbol in `dim`, once.
std::vector<const Atom*> symbols_in(Dim dim);

using Shape = std::vector<Dim>;
using Ints = std::vector<int64_t>;

Dim product(const Shape& shape);
/// Whether the two are the same expressions.
bool same(const Shape& a, const Shape& b);
Shape to_shape(const Ints& sizes);
std::optional<Ints> static_sizes(const Shape& shape);
Shape contiguous_strides(const Shape& shape);
std::string to_string(const Shape& shape);

}  // namespace pt2c
