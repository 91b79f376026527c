#include "ir/context.h"

#include <algorithm>

namespace pt2c {

std::string_view Context::keep(std::string_view text) {
  constexpr size_t kChunkBytes = size_t{64} << 10;
  if (text_chunks_.empty() ||
      text_chunks_.back().capacity() - text_chunks_.back().size() < text.size()) {
    text_chunks_.emplace_back().reserve(std::max(kChunkBytes, text.size()));
  }
  std::string& chunk = text_chunks_.back();
  chunk += text;  // Within its capacity, so earlier text stays where it is.
  return std::string_view(chunk).substr(chunk.size() - text.size());
}

std::string_view Context::intern(std::string_view text) {
  const auto known = texts_.find(text);
  return known != texts_.end() ? *known : *texts_.insert(keep(text)).first;
}

size_t Context::TypeHash::operator()(const Type& type) const {
  size_t hash = hash_combine(static_cast<size_t>(type.dtype), type.size.value_or(0).hash());
  for (const Dim dim : type.shape) hash = hash_combine(hash, dim.hash());
  return hash;
}

const Type* Context::intern(const Type& type) { return &*types_.insert(type).first; }

const Operator& Context::operator_named(std::string_view name) {
  if (const auto known = operators_.find(name); known != operators_.end()) return *known->second;
  const Operator* found = torch_operators().find(name);
  if (found == nullptr) found = &schemaless_.emplace_back(Operator{keep(name), {}, {}, {}});
  operators_.emplace(found->name, found);
  return *found;
}

}  // namespace pt2c
