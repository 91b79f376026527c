#pragma once

// The fields of the tables of LiteRT's schema, by name and in order.

#include <cstdint>

namespace pt2c::litert::schema {

// clang-format off
enum class Model : uint8_t { Version, OperatorCodes, Subgraphs, Description, Buffers, MetadataBuffer, Metadata, SignatureDefs };
enum class Buffer : uint8_t { Data, Offset, Size };
enum class Metadata : uint8_t { Name, Buffer };
enum class SignatureDef : uint8_t { Inputs, Outputs, SignatureKey, DeprecatedTag, SubgraphIndex };
enum class TensorMap : uint8_t { Name, TensorIndex };
enum class SubGraph : uint8_t { Tensors, Inputs, Outputs, Operators, Name };
enum class OperatorCode : uint8_t { DeprecatedBuiltinCode, CustomCode, Version, BuiltinCode };
enum class Operator : uint8_t { OpcodeIndex, Inputs, Outputs, BuiltinOptionsType, BuiltinOptions };
enum class Tensor : uint8_t { Shape, Type, Buffer, Name, Quantization, IsVariable, Sparsity, ShapeSignature, HasRank };
enum class QuantizationParameters : uint8_t { Min, Max, Scale, ZeroPoint, DetailsType, Details, QuantizedDimension };
enum class BlockwiseQuantization : uint8_t { Scales, ZeroPoints, BlockSize };
// clang-format on

}  // namespace pt2c::litert::schema
