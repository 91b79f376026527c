#include "schema/arg.h"

#include <bit>

#include "base/text.h"

namespace pt2c {
namespace {

uint64_t bits(double value) { return std::bit_cast<uint64_t>(value); }

std::string quote(std::string_view text) {
  std::string quoted = "\"";
  for (const char c : text) {
    if (c == '"' || c == '\\' || c == '\n') quoted += '\\';
    quoted += c == '\n' ? 'n' : c;
  }
  return quoted + '"';
}

}  // namespace

Arg::Arg() = default;
Arg::Arg(std::nullopt_t) {}
Arg::Arg(bool value) : Arg(Dim(value ? 1 : 0)) { kind_ = Kind::Bool; }
Arg::Arg(int value) : Arg(Dim(value)) {}
Arg::Arg(int64_t value) : Arg(Dim(value)) {}
Arg::Arg(Dim value) : kind_(Kind::Int), literal_{.dim = value} {}
Arg::Arg(double value) : kind_(Kind::Float), literal_{.number = {value, 0}} {}
Arg::Arg(const char* text) : Arg(std::string_view(text)) {}
Arg::Arg(std::string_view text) : kind_(Kind::String), literal_{.text = text} {}
Arg::Arg(DType dtype) : kind_(Kind::DType), dtype_(dtype) {}
Arg::Arg(ValueId value) : kind_(value ? Kind::Value : Kind::None), id_(value ? value.index : 0) {}
Arg::Arg(BlockId block) : kind_(Kind::Block), id_(block.index) {}
Arg::Arg(std::vector<Arg> items) : kind_(Kind::List), items_(std::move(items)) {}

Arg::Arg(const Arg& other) = default;
Arg::Arg(Arg&& other) noexcept = default;
Arg& Arg::operator=(const Arg& other) = default;
Arg& Arg::operator=(Arg&& other) noexcept = default;
Arg::~Arg() = default;

Arg Arg::complex(double real, double imaginary) {
  Arg arg(real);
  arg.kind_ = Kind::Complex;
  arg.literal_.number.imaginary = imaginary;
  return arg;
}

Arg Arg::named(Kind kind, std::string_view name) {
  Arg arg(name);
  arg.kind_ = kind;
  return arg;
}

double Arg::real() const {
  if (is(Kind::Float) || is(Kind::Complex)) return literal_.number.real;
  return static_cast<double>(dim().static_value().value_or(0));
}

std::string_view Arg::text() const {
  const bool has_text =
      is(Kind::String) || is(Kind::Device) || is(Kind::Layout) || is(Kind::MemoryFormat);
  return has_text ? literal_.text : std::string_view();
}

bool Arg::operator==(const Arg& other) const {
  return kind_ == other.kind_ && dtype_ == other.dtype_ && id_ == other.id_ &&
         dim().is(other.dim()) && bits(real()) == bits(other.real()) &&
         bits(imaginary()) == bits(other.imaginary()) && text() == other.text() &&
         items_ == other.items_;
}

size_t Arg::hash() const {
  size_t hash = hash_combine(hash_combine(id_, static_cast<size_t>(dtype_)), dim().hash());
  hash = hash_combine(hash, bits(real()));
  for (const Arg& item : items_) hash = hash_combine(hash, item.hash());
  return hash;
}

std::string to_string(const Arg& arg) {
  switch (arg.kind()) {
    case Arg::Kind::None: return "None";
    case Arg::Kind::Bool: return arg.boolean() ? "True" : "False";
    case Arg::Kind::Int: return to_string(arg.dim());
    case Arg::Kind::Float: return format_real(arg.real());
    case Arg::Kind::Complex:
      return "complex(" + format_real(arg.real()) + ", " + format_real(arg.imaginary()) + ")";
    case Arg::Kind::DType: return to_string(arg.dtype());
    case Arg::Kind::Value: return "tensor";
    case Arg::Kind::Block: return "graph";
    case Arg::Kind::List:
      return "[" + join(arg.items(), ", ", [](const Arg& item) { return to_string(item); }) + "]";
    default: return quote(arg.text());
  }
}

}  // namespace pt2c
