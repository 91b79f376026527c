#pragma once

// The field numbers of onnx.proto that pt2c writes.

#include <cstdint>

namespace pt2c::onnx::proto {

enum class Model : uint32_t {
  IrVersion = 1,
  ProducerName = 2,
  ProducerVersion = 3,
  Graph = 7,
  OpsetImport = 8,
  MetadataProps = 14,
};
enum class OperatorSet : uint32_t { Domain = 1, Version = 2 };
enum class Entry : uint32_t { Key = 1, Value = 2 };
enum class Graph : uint32_t {
  Node = 1,
  Name = 2,
  Initializer = 5,
  Input = 11,
  Output = 12,
  ValueInfo = 13
};
enum class Node : uint32_t {
  Input = 1,
  Output = 2,
  Name = 3,
  OpType = 4,
  Attribute = 5,
  Domain = 7
};
enum class Attribute : uint32_t {
  Name = 1,
  Float = 2,
  Int = 3,
  String = 4,
  Tensor = 5,
  Graph = 6,
  Floats = 7,
  Ints = 8,
  Strings = 9,
  Type = 20,
};
enum class AttributeType : int32_t { Float = 1, Int, String, Tensor, Graph, Floats, Ints, Strings };
enum class Tensor : uint32_t {
  Dims = 1,
  DataType = 2,
  Name = 8,
  RawData = 9,
  ExternalData = 13,
  DataLocation = 14
};
inline constexpr int32_t kExternalLocation = 1;
inline constexpr int32_t kInt4 = 22;
enum class ValueInfo : uint32_t { Name = 1, Type = 2 };
enum class Type : uint32_t { TensorType = 1 };
enum class TensorType : uint32_t { ElemType = 1, Shape = 2 };
enum class Shape : uint32_t { Dim = 1 };
enum class Dimension : uint32_t { Value = 1, Param = 2 };

}  // namespace pt2c::onnx::proto
