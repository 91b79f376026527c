#pragma once

#include <cstdint>
#include <deque>
#include <string_view>
#include <vector>

#include "base/file.h"

namespace pt2c {

/// A pickle as plain data. Nothing is imported or called: a call is recorded, as its callee and
/// arguments, for the reader to recognise or to refuse.
class Pickle {
 public:
  enum class Kind : uint8_t { None, Integer, Real, Text, Global, Sequence, Dict, Call, Persistent };

  struct Object {
    Kind kind = Kind::None;
    uint16_t depth = 1;
    /// What a call's result is given afterwards, such as the dict of its attributes; or 0.
    uint32_t state = 0;
    int64_t integer = 0;
    std::string_view text;    ///< A string, or a global's name.
    std::string_view module;  ///< Of a global.
    /// A sequence's items; a dict's keys and values in turn; a call's callee and argument tuple,
    /// and then the keys and values set on its result; a persistent id.
    std::vector<uint32_t> items;
  };

  /// `bytes` must outlive this. Throws an Error if they are no pickle of protocol 2 to 5.
  explicit Pickle(Bytes bytes);

  const Object& root() const { return objects_[root_]; }
  /// Also those that the root does not lead to, which unpickling would make all the same.
  const std::deque<Object>& objects() const { return objects_; }
  /// Throws an Error if `parent` has no such item.
  const Object& item(const Object& parent, size_t index) const;
  /// Throws an Error if the item is of another kind, too.
  const Object& item(const Object& parent, size_t index, Kind kind) const;

 private:
  std::deque<Object> objects_;
  uint32_t root_ = 0;
};

}  // namespace pt2c
