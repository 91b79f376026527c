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
Arg::Arg(Dim value)
    : kind_(Kind::Int), dim_(value), real_(static_cast<double>(value.static_value().value_or(0))) {}
Arg::Arg(double value) : kind_(Kind::Float), real_(value) {}
Arg::Arg(const char* text) : Arg(std::string_view(text)) {}
Arg::Arg(std::string_view text) : kind_(Kind::String), text_(text) {}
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
  arg.imaginary_ = imaginary;
  return arg;
}

Arg Arg::named(Kind kind, std::string_view name) {
  Arg arg(name);
  arg.kind_ = kind;
  return arg;
}

bool Arg::operator==(const Arg& other) const {
  return kind_ == other.kind_ && dtype_ == other.dtype_ && id_ == other.id_ &&
         dim_.is(other.dim_) && bits(real_) == bits(other.real_) &&
         bits(imaginary_) == bits(other.imaginary_) && text_ == other.text_ &&
         items_ == other.items_;
}

size_t Arg::hash() const {
  size_t hash = hash_combine(hash_combine(id_, static_cast<size_t>(dtype_)), dim_.hash());
  hash = hash_combine(hash, bits(real_));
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
