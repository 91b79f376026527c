#pragma once

// MLIR's bytecode, version 6, for a module of one dialect:
// https://mlir.llvm.org/docs/BytecodeFormat.

#include <string>
#include <unordered_map>
#include <vector>

#include "ir/file_plan.h"

namespace pt2c::mlir {

/// A place in one of the module's tables.
using Index = uint32_t;
using Indices = std::vector<Index>;

class Encoding {
 public:
  /// A varint for each.
  Encoding(std::initializer_list<uint64_t> values = {});

  Encoding& number(uint64_t value);
  Encoding& signed_number(int64_t value);
  /// Their count, and then each.
  Encoding& list(const Indices& values);
  Encoding& byte(uint8_t value);
  Encoding& raw(std::string_view more);

  std::string bytes;
};

struct Value {
  /// Unique in the module.
  Index id = 0;
  Index type = 0;
};
using Values = std::vector<Value>;

struct Operation;

/// It has one block.
struct Region {
  Values arguments;
  std::vector<Operation> operations;
};

struct Operation {
  Index name;
  Values operands = {};
  Values results = {};
  std::optional<Index> properties = {};
  std::vector<Region> regions = {};
  /// Whether its regions use no value from outside.
  bool is_isolated = false;
};

/// Each distinct string once, in order of first use.
class StringTable {
 public:
  Index add(std::string_view text);
  const std::vector<std::string_view>& items() const { return items_; }

 private:
  std::unordered_map<std::string, Index> indices_;
  std::vector<std::string_view> items_;
};

class Module {
 public:
  Module(std::string_view dialect, uint64_t version);

  Index text(std::string_view text) { return strings_.add(text); }
  Index operator_name(std::string_view name) { return operator_names_.add(name); }
  Index attribute(const Encoding& encoding) { return attributes_.add(encoding.bytes); }
  Index type(const Encoding& encoding) { return types_.add(encoding.bytes); }
  Index properties(const Encoding& encoding) { return properties_.add(encoding.bytes); }
  Value value(Index type) { return {value_count_++, type}; }

  /// Every operation has the attribute `location`. The file numbers the `resources` as they come.
  FilePlan plan(const Operation& root, Index location, const std::vector<Constant>& resources);

 private:
  Encoding dialect_section();
  FilePlan resource_sections(const std::vector<Constant>& resources, uint64_t start);

  Index dialect_;
  uint64_t version_;
  StringTable strings_;
  StringTable operator_names_;
  StringTable attributes_;
  StringTable types_;
  StringTable properties_;
  Index value_count_ = 0;
};

}  // namespace pt2c::mlir
