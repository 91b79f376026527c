// From the report that `vela --supported-ops-report` writes, for the operators that pt2c emits.

#include "devices/ethos/constraints.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "base/text.h"

namespace pt2c::litert {
namespace {

constexpr std::string_view kOnBoth =
    "ABS ADD ARG_MAX AVERAGE_POOL_2D BATCH_MATMUL CONCATENATION CONV_2D DEPTHWISE_CONV_2D ELU EXP "
    "FULLY_CONNECTED GELU HARD_SWISH LEAKY_RELU LOG LOGISTIC MAXIMUM MAX_POOL_2D MEAN MINIMUM MUL "
    "NEG "
    "PAD PADV2 PRELU QUANTIZE REDUCE_MAX REDUCE_MIN RELU RELU6 RELU_N1_TO_1 RESHAPE "
    "RESIZE_BILINEAR "
    "RESIZE_NEAREST_NEIGHBOR RSQRT SOFTMAX STRIDED_SLICE SUB SUM TANH TRANSPOSE TRANSPOSE_CONV";
constexpr std::string_view kOnlyOnU85 =
    "CAST DIV EQUAL GATHER LESS LESS_EQUAL LOGICAL_AND LOGICAL_NOT LOGICAL_OR NOT_EQUAL REDUCE_ANY "
    "SCATTER_ND SELECT_V2";
constexpr std::string_view kNeedingNoScales = "ARG_MAX PAD PADV2 QUANTIZE TRANSPOSE";

constexpr int64_t kSame = 0;
constexpr int64_t kLongestAxis = 1 << 16;

class Judge {
 public:
  Judge(const Graph& graph, const Node& node, Ethos npu)
      : graph_(graph), node_(node), result_(node.results[0]), is_u85_(npu == Ethos::U85) {}

  std::string run() {
    const std::string_view name = node_.name();
    const bool is_special = is_one_of(name, kOnlyOnU85);
    require(is_one_of(name, kOnBoth) || (is_u85_ && is_special), "Vela has no {} for it", name);
    if (!reason_.empty()) return reason_;
    for (const ValueId id : {input(), result_})
      tensor(id, !is_special && !is_one_of(name, kNeedingNoScales));
    if (!reason_.empty()) return reason_;
    if (is_one_of(name, "CONV_2D DEPTHWISE_CONV_2D FULLY_CONNECTED TRANSPOSE_CONV")) weights();
    if (name == "CONV_2D") convolution();
    if (name == "DEPTHWISE_CONV_2D") depthwise();
    if (name == "TRANSPOSE_CONV") transposed_convolution();
    if (name.ends_with("POOL_2D")) pool();
    if (name.starts_with("RESIZE")) resize();
    if (name == "MEAN") mean();
    if (name == "SOFTMAX") softmax();
    if (name == "STRIDED_SLICE") slice();
    if (name == "TRANSPOSE") transpose();
    if (name == "GATHER")
      require(option("axis") == 0, "it picks along axis {}, not the first", option("axis"));
    return reason_;
  }

 private:
  template <typename... Values>
  void require(bool holds, fmt::format_string<Values...> reason, Values&&... values) {
    if (!holds && reason_.empty()) reason_ = fmt::format(reason, std::forward<Values>(values)...);
  }
  void require_at_most(std::string_view what, int64_t value, int64_t most) {
    require(value <= most, "its {}, {}, is above {}", what, value, most);
  }

  ValueId operand(size_t i) const { return node_.inputs()[i].value(); }
  ValueId input() const { return operand(node_.name() == "TRANSPOSE_CONV" ? 2 : 0); }
  int64_t option(std::string_view name) const { return node_.option(name); }
  Ints sizes(ValueId id) const { return static_sizes(graph_.type_of(id).shape).value_or(Ints()); }
  /// As batch, height, width and channels.
  Ints image(ValueId id) const {
    Ints all = sizes(id);
    all.insert(all.begin(), std::max<int64_t>(4 - std::ssize(all), 0), 1);
    return all;
  }
  Ints parameter(size_t i) {
    const Constant* stored = stored_constant(graph_, operand(i));
    require(stored != nullptr, "a parameter is computed at run time");
    Ints values;
    if (stored == nullptr) return values;
    for (const Element each : stored->elements()) values.push_back(each.integer);
    return values;
  }

  void tensor(ValueId id, bool needs_scales) {
    const Type& type = graph_.type_of(id);
    require(!is_floating(type.dtype), "it {} {}, not quantised values",
            id == result_ ? "gives" : "takes", to_string(type.dtype));
    require(static_sizes(type.shape).has_value(), "its shape, {}, is dynamic",
            to_string(type.shape));
    require(!needs_scales || quantization_of(graph_, id), "its {} is not quantised",
            to_string(type.dtype));
    require(type.dtype != DType::Int64 || is_u85_ || node_.name() == "ARG_MAX",
            "it has int64 elements");
  }

  void weights() {
    const Constant* stored = stored_constant(graph_, operand(1));
    require(stored != nullptr, "its weight is computed at run time");
    const bool is_wide = is_u85_ && graph_.dtype_of(input()) == DType::Int16;
    const int64_t most = is_wide ? 2130706432 : 8323072;
    const int64_t channels = sizes(result_).back();
    if (stored == nullptr || stored->numel() / channels * 128 <= most) return;
    Ints sums(channels);
    const int64_t run = node_.name() == "DEPTHWISE_CONV_2D" ? 1 : stored->numel() / channels;
    int64_t at = 0;
    stored->stream([&](Bytes chunk) {
      for (const std::byte code : chunk)
        sums[at++ / run % channels] += std::abs(static_cast<int8_t>(code));
    });
    require_at_most("sum of a channel's absolute weights", std::ranges::max(sums), most);
  }

  int64_t stride() const { return std::max(option("stride_w"), option("stride_h")); }

  void convolution() {
    require(is_u85_ || stride() <= 3 ||
                (option("padding") != kSame &&
                 option("dilation_w_factor") * option("dilation_h_factor") == 1),
            "its stride, {}, is above 3, and it is padded or dilated", stride());
  }

  void depthwise() {
    if (!is_u85_) require_at_most("stride", stride(), 3);
  }

  void transposed_convolution() {
    const Ints in = image(input());
    const Ints kernel = sizes(operand(1));
    const auto [across, down] = std::pair(option("stride_w"), option("stride_h"));
    const bool is_along_one_axis =
        (down == 1 && in[1] * kernel[1] == 1) || (across == 1 && in[2] * kernel[2] == 1);
    require(is_u85_ || (stride() <= 2 && (across == down || is_along_one_axis)),
            "its stride, {} by {}, is neither 1 nor 2 along both axes", down, across);
  }

  void pool() {
    const auto [width, height] = std::pair(option("filter_width"), option("filter_height"));
    require(is_u85_ || stride() <= 3 || option("padding") != kSame,
            "its stride, {}, is above 3, and it is padded", stride());
    if (node_.name() == "AVERAGE_POOL_2D" && option("padding") == kSame)
      require_at_most("padded window", std::max(width, height), 8);
    require_at_most("window's height", height, 256);
    require_at_most("window's area", width * height, kLongestAxis);
  }

  void resize() {
    const Ints in = image(input());
    const Ints out = image(result_);
    if (in == out || in[1] * in[2] == 1) return;
    const bool is_bilinear = node_.name() == "RESIZE_BILINEAR";
    const int64_t corner = is_bilinear ? option("align_corners") : 0;
    const auto factor = [&](size_t axis) {
      const int64_t from = in[axis] - corner;
      return from == 0                          ? out[axis]
             : (out[axis] - corner) % from == 0 ? (out[axis] - corner) / from
                                                : 0;
    };
    const int64_t most = is_u85_ ? 1024 << corner : is_bilinear && corner == 0 ? 2 : 8;
    for (const int64_t each : {factor(1), factor(2)})
      require(std::has_single_bit(static_cast<uint64_t>(each)) && each <= most,
              "its factor is no power of 2 up to {}", most);
    require(is_u85_ || factor(1) == factor(2) || out[1] == 1 || out[2] == 1,
            "its factors, {} and {}, differ", factor(1), factor(2));
  }

  void mean() {
    const Ints in = sizes(input());
    const Ints all = image(input());
    require_at_most("batch", in.size() >= 4 ? in[0] : 1, 1);
    int64_t count = 1;
    for (const int64_t axis : parameter(1)) {
      require_at_most("reduced axis", in[axis], 4096);
      require(axis + 1 < std::ssize(in) || std::ranges::count(all.begin() + 1, all.end(), 1) > 0,
              "it reduces the channels, and no axis of its image is 1");
      count *= in[axis];
    }
    require_at_most("number of terms", count,
                    graph_.dtype_of(input()) == DType::Int8 ? 1 << 24 : 1 << 16);
  }

  void softmax() {
    const Ints in = image(input());
    require_at_most("number of rows", in.end()[-2] * in.end()[-3], kLongestAxis);
  }

  void slice() {
    for (const size_t bounds : {1, 2}) parameter(bounds);
    const Ints steps = parameter(3);
    for (int64_t axis = 0; axis < std::ssize(steps); ++axis) {
      const int64_t from_end = std::ssize(steps) - axis;
      require(steps[axis] == 1 || from_end == 2 || from_end == 3,
              "it has a step along the batch or the channels");
    }
  }

  void transpose() {
    Ints in = sizes(input());
    std::erase(in, 1);
    if (is_u85_ || in.empty()) return;
    std::ranges::sort(in);
    int64_t outer = 1;
    for (size_t i = 2; i < in.size(); ++i) outer *= in[i];
    require_at_most("longest run", in.size() <= 3 ? in.back() : outer, kLongestAxis);
  }

  const Graph& graph_;
  BuiltinNode node_;
  ValueId result_;
  bool is_u85_;
  std::string reason_;
};

}  // namespace

std::string broken_constraint(const Graph& graph, const Node& node, Ethos npu) {
  return Judge(graph, node, npu).run();
}

}  // namespace pt2c::litert
