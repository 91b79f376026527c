#pragma once

// Writes FlatBuffers without generated code.

#include <flatbuffers/flatbuffer_builder.h>

#include <string>
#include <variant>
#include <vector>

namespace pt2c {

using Ref = flatbuffers::Offset<void>;
/// A null Ref is left out. An integer serves a narrower field too, whose bytes are its first.
using Field = std::variant<uint32_t, float, Ref>;

template <typename Index, typename T>
struct At {
  Index field;
  T value;
};
template <typename Index, typename T>
At(Index, T) -> At<Index, T>;

/// A field's value is a scalar of the schema's type, or a Ref. Two calls that write are never
/// arguments of one call: their order would be unspecified.
class Tables {
 public:
  /// A table with these as its first fields.
  template <typename... T>
  Ref table(T... values) {
    const auto start = builder_.StartTable();
    [[maybe_unused]] size_t field = 0;
    (add(field++, values), ...);
    return builder_.EndTable(start);
  }

  Ref table_of(const std::vector<Field>& fields) {
    const auto start = builder_.StartTable();
    for (size_t i = 0; i < fields.size(); ++i)
      std::visit([this, i](auto value) { add(i, value); }, fields[i]);
    return builder_.EndTable(start);
  }

  template <typename Index, typename... T>
  Ref sparse_table(At<Index, T>... fields) {
    const auto start = builder_.StartTable();
    (add(static_cast<size_t>(fields.field), fields.value), ...);
    return builder_.EndTable(start);
  }

  /// A table whose first field is a union.
  template <typename Kind>
  Ref tagged(Kind kind, Ref content) {
    return table(static_cast<uint8_t>(kind), content);
  }

  template <typename T>
  Ref vector(const std::vector<T>& items) {
    return builder_.CreateVector(items).Union();
  }
  template <typename T, typename Items>
  Ref vector_of(const Items& items) {
    return vector(std::vector<T>(items.begin(), items.end()));
  }
  Ref no_items() { return vector(std::vector<int32_t>()); }
  Ref text(std::string_view text) {
    return builder_.CreateSharedString(text.data(), text.size()).Union();
  }

  size_t size() const { return builder_.GetSize(); }
  /// Whether a field is written even if it is 0, as one must be whose default is another number.
  void write_zeros(bool all) { builder_.ForceDefaults(all); }

  std::string finish(Ref root, const char* identifier) {
    builder_.Finish(root, identifier);
    return {reinterpret_cast<const char*>(builder_.GetBufferPointer()), builder_.GetSize()};
  }

 private:
  static flatbuffers::voffset_t slot(size_t field) {
    return flatbuffers::FieldIndexToOffset(static_cast<flatbuffers::voffset_t>(field));
  }
  void add(size_t field, Ref value) { builder_.AddOffset(slot(field), value); }
  template <typename T>
  void add(size_t field, T value) {
    // A float is always written, since -0.0 would pass for the default.
    if constexpr (std::is_floating_point_v<T>) {
      builder_.AddElement(slot(field), value);
    } else {
      builder_.AddElement(slot(field), value, T{});
    }
  }

  flatbuffers::FlatBufferBuilder builder_;
};

template <typename... T>
std::string little_endian(T... numbers) {
  std::string bytes;
  (bytes.append(reinterpret_cast<const char*>(&numbers), sizeof numbers), ...);
  return bytes;
}

}  // namespace pt2c
