#include "ir/type.h"

namespace pt2c {

bool Type::operator==(const Type& other) const {
  return dtype == other.dtype && is_number == other.is_number && same(shape, other.shape) &&
         size.has_value() == other.size.has_value() && size.value_or(0).is(other.size.value_or(0));
}

std::string to_string(const Type& type) {
  if (!type.is_number) return to_string(type.dtype) + to_string(type.shape);
  if (type.size) return "int(" + to_string(*type.size) + ")";
  switch (info(type.dtype).category) {
    case Category::Bool: return "bool";
    case Category::Integer: return "int";
    case Category::Floating: return "float";
    default: return "complex";
  }
}

}  // namespace pt2c
