#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/dtype.h"
#include "base/ids.h"
#include "sym/dim.h"

namespace pt2c {

/// An argument of a call: a literal, a symbolic size, a value of the graph, or a list of these.
/// Text is not owned: it is static, or interned in the model's Context.
class Arg {
 public:
  enum class Kind : uint8_t {
    None,
    Bool,
    Int,
    Float,
    Complex,
    String,
    DType,
    Device,
    Layout,
    MemoryFormat,
    Value,
    Block,
    List,
  };

  Arg();
  Arg(std::nullopt_t);
  Arg(bool value);
  Arg(int value);
  Arg(int64_t value);
  Arg(Dim value);
  Arg(double value);
  Arg(const char* text);
  Arg(std::string_view text);
  Arg(DType dtype);
  /// No id gives None.
  Arg(ValueId value);
  Arg(BlockId block);
  Arg(std::vector<Arg> items);
  template <typename T>
  Arg(const std::vector<T>& items) : Arg(std::vector<Arg>(items.begin(), items.end())) {}
  template <typename T>
  Arg(const std::optional<T>& value) : Arg(value ? Arg(*value) : Arg()) {}
  static Arg complex(double real, double imaginary);
  /// A device, layout or memory format.
  static Arg named(Kind kind, std::string_view name);

  // Out of line, because rules build many Args and would be slow to compile otherwise.
  Arg(const Arg& other);
  Arg(Arg&& other) noexcept;
  Arg& operator=(const Arg& other);
  Arg& operator=(Arg&& other) noexcept;
  ~Arg();

  Kind kind() const { return kind_; }
  bool is(Kind kind) const { return kind_ == kind; }
  bool is_none() const { return kind_ == Kind::None; }
  /// A Python bool, int, float or complex.
  bool is_number() const { return kind_ >= Kind::Bool && kind_ <= Kind::Complex; }

  // Each of these gives an empty or zero result for an Arg of another kind.
  /// Of an Int or a Bool.
  Dim dim() const { return is(Kind::Int) || is(Kind::Bool) ? literal_.dim : Dim(); }
  /// Of any static number.
  double real() const;
  double imaginary() const { return is(Kind::Complex) ? literal_.number.imaginary : 0; }
  bool boolean() const { return real() != 0; }
  std::string_view text() const;
  DType dtype() const { return dtype_; }
  ValueId value() const { return is(Kind::Value) ? ValueId(id_) : ValueId(); }
  BlockId block() const { return is(Kind::Block) ? BlockId(id_) : BlockId(); }
  const std::vector<Arg>& items() const { return items_; }

  /// Calls `visit` on this, or on each item if this is a list.
  template <typename Visit>
  void for_each_leaf(Visit&& visit) const {
    if (!is(Kind::List)) visit(*this);
    for (const Arg& item : items_) item.for_each_leaf(visit);
  }
  /// Lets `replace` assign to each leaf.
  template <typename Replace>
  void replace_leaves(Replace&& replace) {
    if (!is(Kind::List)) {
      replace(*this);
      return;
    }
    for (Arg& item : items_) item.replace_leaves(replace);
  }

  /// Floats compare by their bits: NaN is itself, and the zeros differ.
  bool operator==(const Arg& other) const;
  size_t hash() const;

 private:
  struct Number {
    double real;
    double imaginary;
  };
  /// Arguments are most of a graph's memory, and every pass walks them.
  union Literal {
    Dim dim = {};
    Number number;
    std::string_view text;
  };

  Kind kind_ = Kind::None;
  DType dtype_ = DType::Bool;
  uint32_t id_ = 0;
  Literal literal_ = {};
  std::vector<Arg> items_;
};

using Args = std::vector<Arg>;

/// In Python's syntax. A value shows as `tensor`, and a block as `graph`.
std::string to_string(const Arg& arg);

}  // namespace pt2c
