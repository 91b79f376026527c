#pragma once

// The `aicode` dialect: its types, attributes and operations, encoded as Apple's converter does.

#include <algorithm>

#include "formats/constant_pool.h"
#include "formats/coreai/bytecode.h"

namespace pt2c::coreai {

using mlir::Index;
using mlir::Indices;

inline constexpr int64_t kDynamic = INT64_MIN;

struct TensorType {
  DType dtype = DType::Float32;
  Ints sizes = {};
  /// Whether its uint8 has only 4 bits.
  bool is_nibbles = false;

  bool is_static() const { return std::ranges::count(sizes, kDynamic) == 0; }
  int64_t rank() const { return std::ssize(sizes); }
  bool operator==(const TensorType&) const = default;
};

struct Operand {
  mlir::Value value;
  TensorType type = {};
};
using Operands = std::vector<Operand>;

class Dialect {
 public:
  Dialect();

  Index tensor(const TensorType& type);
  Index handle(const TensorType& type);
  Index token();

  Index string(std::string_view text);
  Index array(const Indices& items);
  Index named(std::string_view name, const Indices& items);
  Index dictionary(const Indices& named_items);
  Index boolean(bool value, bool is_signed);
  Index integer(int64_t value);
  Index real(float value);
  Index signature(const Indices& operands, const Indices& results);
  Index callee(std::string_view name);
  /// A large one becomes a resource, which is streamed.
  Index elements(const Constant& constant, bool is_nibbles);
  /// For a tensor whose elements all have these bytes.
  Index splat(std::string_view element);

  /// `graphs` are the functions and the composites.
  FilePlan plan(std::vector<mlir::Operation> graphs);

  mlir::Module module;

 private:
  Index dense(std::string_view bytes, bool is_splat);

  ConstantPool weights_;
};

/// Appends operations to a region.
class Writer {
 public:
  Writer(Dialect& dialect, mlir::Region& region) : dialect_(dialect), region_(region) {}

  Dialect& dialect() const { return dialect_; }
  Operand argument(const TensorType& type);
  Operand constant(const TensorType& type, Index value);
  /// With all elements equal.
  Operand filled(const TensorType& type, Element value);
  Operand vector(const Ints& values, DType dtype = DType::Int32);
  /// One of the table, by its name there. It gets the region that Apple's converter gives it.
  Operand add(std::string_view name, const Operands& operands, const TensorType& result,
              std::string_view attribute = {});
  /// Any operation, as the file spells it. The result lasts until the next one is added.
  mlir::Operation& append(std::string_view spelling, const Operands& operands,
                          const Indices& result_types = {});

 private:
  Dialect& dialect_;
  mlir::Region& region_;
};

inline constexpr std::string_view kBroadcasting = "broadcasting_";
inline constexpr std::string_view kYield = "dataflow.yield_v1";

}  // namespace pt2c::coreai
