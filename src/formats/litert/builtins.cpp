#include "formats/litert/builtins.h"

#include <algorithm>
#include <stdexcept>

#include "base/text.h"

namespace pt2c::litert {
namespace {

using enum DType;

constexpr DTypeSet kFloat = {Float32};
constexpr DTypeSet kUpTo32 = {Float32, Int32};
/// Arithmetic on narrower integers would take them for codes.
constexpr DTypeSet kNumbers = {Float32, Int32, Int64};
constexpr DTypeSet kMoved = {Float32, Int32, Int64, Int16, Int8, UInt8, Bool};

constexpr OptionsTable kConv{
    1, "padding stride_w stride_h fused_activation_function dilation_w_factor dilation_h_factor"};
constexpr OptionsTable kDepthwise{2,
                                  "padding stride_w stride_h depth_multiplier "
                                  "fused_activation_function dilation_w_factor dilation_h_factor"};
constexpr OptionsTable kPool{5, "padding stride_w stride_h filter_width filter_height"};
constexpr OptionsTable kFullyConnected{
    8, "fused_activation_function weights_format keep_num_dims asymmetric_quantize_inputs"};
constexpr OptionsTable kAdd{11, "fused_activation_function pot_scale_int16"};
constexpr OptionsTable kSub{28, "fused_activation_function pot_scale_int16"};
constexpr OptionsTable kBilinear{15, "- - align_corners half_pixel_centers"};
constexpr OptionsTable kReducer{27, "keep_dims"};
constexpr OptionsTable kTransposeConv{49, "padding stride_w stride_h fused_activation_function"};
constexpr OptionsTable kNearest{74, "align_corners half_pixel_centers"};

constexpr Builtin kBuiltins[] = {
    {"ABS", 101, {}, kFloat},
    {"ADD", 0, kAdd, kNumbers, {2, 3, 4}},
    {"ARG_MAX", 56, {40, "output_type"}, kUpTo32},
    {"ASSIGN_VARIABLE", 144, {}, kAllDTypes},
    {"ATAN2", 156, {}, {Float32, Float64}},
    {"AVERAGE_POOL_2D", 1, kPool, kFloat, {2, 3}},
    {"BATCH_MATMUL", 126, {101, "adj_x adj_y"}, kFloat, {2, 3}},
    {"BITCAST", 159, {}, kAllDTypes},
    {"BROADCAST_TO", 130, {}, kMoved | DTypeSet{Float16, Float64}, {3, 3, 2, 2, 2}},
    {"CALL_ONCE", 129, {103}, kAllDTypes},
    {"CAST", 53, {}, kMoved | kFloats | DTypeSet{UInt16, UInt32}},
    {"CEIL", 104, {}, kFloat},
    {"CONCATENATION", 2, {10, "axis"}, kMoved, {2, 3}},
    {"CONV_2D", 3, kConv, kFloat, {3, 4}},
    {"COS", 108, {}, kFloat},
    {"CUMSUM", 128, {102}, kNumbers},
    {"DEPTHWISE_CONV_2D", 4, kDepthwise, kFloat, {3, 5}},
    {"DEQUANTIZE", 6, {}, kAllDTypes, {2, 3}},
    {"DIV", 42, {29}, kUpTo32},
    {"DYNAMIC_UPDATE_SLICE", 151, {}, {Float32, Int32, Int64, Int8, Bool}},
    {"ELU", 111, {}, kFloat},
    {"EMBEDDING_LOOKUP", 7, {}, kAllDTypes},
    {"EQUAL", 71, {}, kNumbers | kBool},
    {"EXP", 47, {}, kFloat},
    {"FLOOR", 8, {}, kFloat},
    {"FLOOR_MOD", 95, {}, kNumbers},
    {"FULLY_CONNECTED", 9, kFullyConnected, kFloat, {4, 7}},
    {"GATHER", 36, {23, "axis"}, kMoved | DTypeSet{Float16}, {2, 4, 1, 3}},
    {"GATHER_ND", 107, {}, kNumbers},
    {"GELU", 150, {116, "approximate"}, kFloat, {2}},
    {"HARD_SWISH", 117, {}, kFloat},
    {"IF", 118, {92}, kAllDTypes},
    {"LEAKY_RELU", 98, {75, "alpha"}, kFloat, {1, 2}},
    {"LESS", 58, {}, kNumbers},
    {"LESS_EQUAL", 63, {}, kNumbers},
    {"LOG", 73, {}, kFloat},
    {"LOGICAL_AND", 86, {}, kBool},
    {"LOGICAL_NOT", 87, {}, kBool},
    {"LOGICAL_OR", 84, {}, kBool},
    {"LOGISTIC", 14, {}, kFloat, {2, 3}},
    {"LOG_SOFTMAX", 50, {}, kFloat},
    {"MAXIMUM", 55, {}, kNumbers, {2, 4}},
    {"MAX_POOL_2D", 17, kPool, kFloat | DTypeSet{Int8, Int16}, {2, 3}},
    {"MEAN", 40, kReducer, kFloat, {2, 3}},
    {"MINIMUM", 57, {}, kNumbers, {2, 4}},
    {"MUL", 18, {21, "fused_activation_function"}, kNumbers, {2, 4, 5}},
    {"NEG", 59, {}, kNumbers},
    {"NOT_EQUAL", 72, {}, kNumbers | kBool},
    {"PAD", 34, {}, kMoved - kBool, {2, 3}},
    {"PADV2", 60, {}, kMoved - kBool, {2, 3}},
    {"POW", 78, {}, kFloat},
    {"PRELU", 54, {}, kFloat},
    {"QUANTIZE", 114, {}, kAllDTypes},
    {"RANDOM_STANDARD_NORMAL", 146, {114}, kAllDTypes},
    {"RANDOM_UNIFORM", 148, {114}, kAllDTypes},
    {"RANGE", 96, {}, kNumbers, {1, 1, 2}},
    {"READ_VARIABLE", 143, {}, kAllDTypes},
    {"REDUCE_ANY", 91, kReducer, kBool},
    {"REDUCE_MAX", 82, kReducer, kNumbers},
    {"REDUCE_MIN", 89, kReducer, kNumbers},
    {"REDUCE_PROD", 81, kReducer, kNumbers},
    {"RELU", 19, {}, kFloat, {2, 3}},
    {"RELU6", 21, {}, kFloat, {2, 3}},
    {"RELU_N1_TO_1", 20, {}, kFloat},
    {"RESHAPE", 22, {}, kAllDTypes},
    {"RESIZE_BILINEAR", 23, kBilinear, kFloat, {2, 4}},
    {"RESIZE_NEAREST_NEIGHBOR", 97, kNearest, kFloat, {2, 4}},
    {"ROUND", 116, {}, kFloat},
    {"RSQRT", 76, {}, kFloat},
    {"SCATTER_ND", 122, {}, kNumbers},
    {"SELECT_V2", 123, {}, kMoved},
    {"SHAPE", 77, {55, "out_type"}, kAllDTypes},
    {"SIN", 66, {}, kFloat},
    {"SOFTMAX", 25, {9, "beta"}, kFloat, {2, 3}},
    {"SQRT", 75, {}, kFloat},
    {"STRIDED_SLICE", 45, {32, "begin_mask end_mask"}, kMoved | DTypeSet{Float64}, {2, 1, 1, 3}},
    {"SUB", 41, kSub, kNumbers, {2, 5, 4}},
    {"SUM", 74, kReducer, kNumbers},
    {"TANH", 28, {}, kFloat, {2, 3}},
    {"TOPK_V2", 48, {}, kNumbers},
    {"TRANSPOSE", 39, {}, kMoved | DTypeSet{Float64}, {2, 5, 1, 3}},
    {"TRANSPOSE_CONV", 67, kTransposeConv, kFloat, {2}},
    {"UNSORTED_SEGMENT_MAX", 154, {}, kUpTo32},
    {"VAR_HANDLE", 142, {111}, kAllDTypes},
    {"WHERE", 109, {}, kBool},
    {"WHILE", 119, {93}, kAllDTypes},
};
static_assert(std::ranges::is_sorted(kBuiltins, {}, &Builtin::name));

}  // namespace

size_t OptionsTable::index_of(std::string_view field) const {
  const std::vector<std::string_view> names = split(fields, ' ');
  const auto found = std::ranges::find(names, field);
  if (found == names.end()) throw std::logic_error("no option is called " + std::string(field));
  return static_cast<size_t>(found - names.begin());
}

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
