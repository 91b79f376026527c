#include "archive/entries.h"

namespace pt2c {

void Entries::add(const std::string& name, uint64_t size, std::function<StoragePtr()> open) {
  if (!entries_.emplace(name, Entry{size, std::move(open), nullptr}).second)
    throw_damaged("it holds " + name + " twice");
}

std::vector<std::string_view> Entries::names() const {
  std::vector<std::string_view> names;
  names.reserve(entries_.size());
  for (const auto& [name, entry] : entries_) names.push_back(name);
  return names;
}

Entries::Entry& Entries::find(std::string_view name) {
  const auto found = entries_.find(name);
  if (found == entries_.end()) throw_damaged("it lacks the entry " + std::string(name));
  return found->second;
}

StoragePtr Entries::read(std::string_view name) {
  Entry& entry = find(name);
  if (!entry.storage) entry.storage = entry.open();
  return entry.storage;
}

StoragePtr Entries::read(std::string_view name, const Limit& bytes) {
  bytes.enforce(find(name).size);
  return read(name);
}

}  // namespace pt2c
