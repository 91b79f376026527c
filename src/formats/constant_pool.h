#pragma once

#include <map>
#include <string>
#include <vector>

#include "ir/constant.h"

namespace pt2c {

struct NamedConstant {
  /// Empty for one that lowering made up.
  std::string_view name;
  Constant constant;
};

/// Holds each constant of a program once, however many kernels, delegates and archives have it.
class ConstantPool {
 public:
  struct Key {
    std::string text;
    size_t constant;
    /// Whether its bytes must lie at an address that no other key has.
    bool is_apart = false;
  };

  /// Returns the constant's index.
  size_t add(const Constant& constant, std::string_view name);
  /// The key under which a delegate finds the constant. It tells the contents apart, so that the
  /// runtime refuses a program that is paired with other weights; and it tells apart each `use`.
  std::string key_for(const Constant& constant, std::string_view name, uint64_t use,
                      bool is_apart = false);

  const std::vector<NamedConstant>& constants() const { return constants_; }
  const std::vector<Key>& keys() const { return keys_; }

 private:
  bool has_same_bytes(const Constant& a, const Constant& b);

  std::map<std::pair<StoragePtr, StoragePtr>, bool> are_same_;
  std::vector<NamedConstant> constants_;
  std::vector<Key> keys_;
  std::multimap<size_t, size_t> by_hash_;
  std::map<std::tuple<size_t, uint64_t, bool>, size_t> key_of_use_;
};

}  // namespace pt2c
