#include "formats/litert/builtins.h"

#include <algorithm>
#include <stdexcept>

namespace pt2c::litert {
namespace {

using enum DType;

constexpr DTypeSet kFloat = {Float32};
constexpr DTypeSet kUpTo32 = {Float32, Int32};
/// Arithmetic on narrower integers would take them for codes.
constexpr DTypeSet kNumbers = {Float32, Int32, Int64};
constexpr DTypeSet kMoved = {Float32, Int32, Int64, Int16, Int8, UInt8, Bool};

constexpr Builtin kBuiltins[] = {
    {"ABS", 101, 0, kFloat},
    {"ADD", 0, 11, kNumbers, {2, 3, 4}},
    {"ARG_MAX", 56, 40, kUpTo32},
    {"ASSIGN_VARIABLE", 144, 0, kAllDTypes},
    {"ATAN2", 156, 0, {Float32, Float64}},
    {"AVERAGE_POOL_2D", 1, 5, kFloat, {2, 3}},
    {"BATCH_MATMUL", 126, 101, kFloat, {2, 3}},
    {"BITCAST", 159, 0, kAllDTypes},
    {"BROADCAST_TO", 130, 0, kMoved | DTypeSet{Float16, Float64}, {3, 3, 2, 2, 2}},
    {"CALL_ONCE", 129, 103, kAllDTypes},
    {"CAST", 53, 0, kMoved | kFloats | DTypeSet{UInt16, UInt32}},
    {"CEIL", 104, 0, kFloat},
    {"CONCATENATION", 2, 10, kMoved, {2, 3}},
    {"CONV_2D", 3, 1, kFloat, {3, 4}},
    {"COS", 108, 0, kFloat},
    {"CUMSUM", 128, 102, kNumbers},
    {"DEPTHWISE_CONV_2D", 4, 2, kFloat, {3, 5}},
    {"DEQUANTIZE", 6, 0, kAllDTypes, {2, 3}},
    {"DIV", 42, 29, kUpTo32},
    {"DYNAMIC_UPDATE_SLICE", 151, 0, {Float32, Int32, Int64, Int8, Bool}},
    {"ELU", 111, 0, kFloat},
    {"EMBEDDING_LOOKUP", 7, 0, kAllDTypes},
    {"EQUAL", 71, 0, kNumbers | kBool},
    {"EXP", 47, 0, kFloat},
    {"FLOOR", 8, 0, kFloat},
    {"FLOOR_MOD", 95, 0, kNumbers},
    {"FULLY_CONNECTED", 9, 8, kFloat, {4, 7}},
    {"GATHER", 36, 23, kMoved | DTypeSet{Float16}, {2, 4, 1, 3}},
    {"GATHER_ND", 107, 0, kNumbers},
    {"GELU", 150, 116, kFloat, {2}},
    {"HARD_SWISH", 117, 0, kFloat},
    {"IF", 118, 92, kAllDTypes},
    {"LEAKY_RELU", 98, 75, kFloat, {1, 2}},
    {"LESS", 58, 0, kNumbers},
    {"LESS_EQUAL", 63, 0, kNumbers},
    {"LOG", 73, 0, kFloat},
    {"LOGICAL_AND", 86, 0, kBool},
    {"LOGICAL_NOT", 87, 0, kBool},
    {"LOGICAL_OR", 84, 0, kBool},
    {"LOGISTIC", 14, 0, kFloat, {2, 3}},
    {"LOG_SOFTMAX", 50, 0, kFloat},
    {"MAXIMUM", 55, 0, kNumbers, {2, 4}},
    {"MAX_POOL_2D", 17, 5, kFloat | DTypeSet{Int8, Int16}, {2, 3}},
    {"MEAN", 40, 27, kFloat, {2, 3}},
    {"MINIMUM", 57, 0, kNumbers, {2, 4}},
    {"MUL", 18, 21, kNumbers, {2, 4, 5}},
    {"NEG", 59, 0, kNumbers},
    {"NOT_EQUAL", 72, 0, kNumbers | kBool},
    {"PAD", 34, 0, kMoved - kBool, {2, 3}},
    {"PADV2", 60, 0, kMoved - kBool, {2, 3}},
    {"POW", 78, 0, kFloat},
    {"PRELU", 54, 0, kFloat},
    {"QUANTIZE", 114, 0, kAllDTypes},
    {"RANDOM_STANDARD_NORMAL", 146, 114, kAllDTypes},
    {"RANDOM_UNIFORM", 148, 114, kAllDTypes},
    {"RANGE", 96, 0, kNumbers, {1, 1, 2}},
    {"READ_VARIABLE", 143, 0, kAllDTypes},
    {"REDUCE_ANY", 91, 27, kBool},
    {"REDUCE_MAX", 82, 27, kNumbers},
    {"REDUCE_MIN", 89, 27, kNumbers},
    {"REDUCE_PROD", 81, 27, kNumbers},
    {"RELU", 19, 0, kFloat, {2, 3}},
    {"RELU6", 21, 0, kFloat, {2, 3}},
    {"RELU_N1_TO_1", 20, 0, kFloat},
    {"RESHAPE", 22, 0, kAllDTypes},
    {"RESIZE_BILINEAR", 23, 15, kFloat, {2, 4}},
    {"RESIZE_NEAREST_NEIGHBOR", 97, 74, kFloat, {2, 4}},
    {"ROUND", 116, 0, kFloat},
    {"RSQRT", 76, 0, kFloat},
    {"SCATTER_ND", 122, 0, kNumbers},
    {"SELECT_V2", 123, 0, kMoved},
    {"SHAPE", 77, 55, kAllDTypes},
    {"SIN", 66, 0, kFloat},
    {"SOFTMAX", 25, 9, kFloat, {2, 3}},
    {"SQRT", 75, 0, kFloat},
    {"STRIDED_SLICE", 45, 32, kMoved | DTypeSet{Float64}, {2, 1, 1, 3}},
    {"SUB", 41, 28, kNumbers, {2, 5, 4}},
    {"SUM", 74, 27, kNumbers},
    {"TANH", 28, 0, kFloat, {2, 3}},
    {"TOPK_V2", 48, 0, kNumbers},
    {"TRANSPOSE", 39, 0, kMoved | DTypeSet{Float64}, {2, 5, 1, 3}},
    {"TRANSPOSE_CONV", 67, 49, kFloat, {2}},
    {"UNSORTED_SEGMENT_MAX", 154, 0, kUpTo32},
    {"VAR_HANDLE", 142, 111, kAllDTypes},
    {"WHERE", 109, 0, kBool},
    {"WHILE", 119, 93, kAllDTypes},
};
static_assert(std::ranges::is_sorted(kBuiltins, {}, &Builtin::name));

}  // namespace

int Builtin::version_for(DType dtype) const {
  switch (dtype) {
    case Int8: return since.int8;
    case Int16: return since.int16;
    case Int64: return since.int64;
    case Bool: return since.bools;
    default: return since.any;
  }
}

const Builtin& builtin_named(std::string_view name) {
  const Builtin* found = std::ranges::lower_bound(kBuiltins, name, {}, &Builtin::name);
  if (found == std::end(kBuiltins) || found->name != name)
    throw std::logic_error("LiteRT has no " + std::string(name));
  return *found;
}

std::optional<int> tensor_type(DType dtype) {
  constexpr std::pair<DType, int> kTypes[] = {
      {Float32, 0}, {Float16, 1}, {Int32, 2},    {UInt8, 3},    {Int64, 4},
      {Bool, 6},    {Int16, 7},   {Int8, 9},     {Float64, 10}, {UInt64, 12},
      {UInt32, 15}, {UInt16, 16}, {BFloat16, 18}};
  const auto* found = std::ranges::find(kTypes, dtype, &std::pair<DType, int>::first);
  return found != std::end(kTypes) ? std::optional(found->second) : std::nullopt;
}

}  // namespace pt2c::litert
