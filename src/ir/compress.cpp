#include "ir/compress.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "archive/derived.h"
#include "base/checked.h"
#include "base/halves.h"
#include "ir/fingerprint.h"
#include "pt2c/error.h"

namespace pt2c {
namespace {

using Into = std::span<std::byte>;

/// So much of an input stays in the processor's cache. A transposed one is read in longer runs.
uint64_t rows_at_once(const Constant& matrix) {
  const uint64_t elements = matrix.is_contiguous() ? 1 << 17 : 1 << 21;
  return std::max<uint64_t>(elements / static_cast<uint64_t>(matrix.sizes[1]), 1);
}

/// `how` needs no recipe but its own part, and no inputs.
Constant derived_from(const Constant& input, DType dtype, Ints sizes, Derivation how) {
  how.recipe += fmt::format(" of {} {:x}", to_string(input.dtype), fingerprint(input, 0));
  how.inputs = {input.storage};
  Ints strides = static_sizes(contiguous_strides(to_shape(sizes))).value();
  return {dtype, std::move(sizes), std::move(strides), 0, derive(std::move(how))};
}

/// Calls `visit(row, elements)` for some rows of a matrix, each padded with zeros to `length`.
template <typename T, typename Visit>
void for_each_row(const Constant& matrix, uint64_t first, uint64_t count, size_t length,
                  Visit visit) {
  const std::optional<Constant> rows =
      matrix.sliced(0, static_cast<int64_t>(first), static_cast<int64_t>(count), 1);
  const size_t row_bytes = static_cast<size_t>(matrix.sizes[1]) * sizeof(T);
  std::vector<T> row(length);
  size_t filled = 0;
  size_t done = 0;
  rows.value().stream_unchecked([&](Bytes chunk) {
    while (!chunk.empty()) {
      const size_t bytes = std::min(chunk.size(), row_bytes - filled);
      std::memcpy(reinterpret_cast<std::byte*>(row.data()) + filled, chunk.data(), bytes);
      chunk = chunk.subspan(bytes);
      filled = (filled + bytes) % row_bytes;
      if (filled == 0) visit(done++, std::span<const T>(row));
    }
  });
}

[[noreturn]] void reject(const std::string& name, std::string_view why) {
  throw Error(fmt::format("the weight {} {}, and so cannot be quantised", name, why),
              fmt::format("leave it as it is with --keep {}", name));
}

void store_half(Into into, size_t index, uint16_t bits) {
  std::memcpy(&into[index * sizeof bits], &bits, sizeof bits);
}

/// The codes and the scales are written apart, so each repeats the search. That holds no memory.
struct Grouping {
  Constant weight;
  GroupFormat format;
  std::vector<float> importance;
  std::shared_ptr<Tally> tally;

  /// Calls `visit(index, weights, scale)` for each group of these rows.
  template <typename Visit>
  void for_each_group(uint64_t first, uint64_t count, Visit visit) const {
    const auto length = static_cast<size_t>(format.group);
    size_t index = 0;
    for_each_row<float>(weight, first, count, importance.size(), [&](size_t, auto row) {
      for (size_t at = 0; at < row.size(); at += length) {
        const auto group = row.subspan(at, length);
        visit(index++, group, stored_scale(group, &importance[at], format, tally->name()));
      }
    });
  }
};

}  // namespace

void Tally::add(Loss loss) {
  const std::lock_guard lock(mutex_);
  sum_ = {sum_.error + loss.error, sum_.signal + loss.signal};
}

double Tally::relative_error() const {
  const std::lock_guard lock(mutex_);
  return sum_.signal > 0 ? std::sqrt(sum_.error / sum_.signal) : 0;
}

float stored_scale(std::span<const float> weights, const float* importance,
                   const GroupFormat& format, const std::string& name) {
  const float scale = best_scale(weights, importance, format);
  if (!std::isfinite(scale)) reject(name, "is not finite");
  if (!format.has_float16_scales) return scale;
  if (scale >= 0x1p16F) reject(name, "has scales that do not fit float16");
  return std::max(scale, 0x1p-17F);
}

GroupedCodes quantized_in_groups(const Constant& weight, const GroupFormat& format,
                                 std::vector<float> importance,
                                 const std::shared_ptr<Tally>& tally) {
  const int64_t rows = weight.sizes[0];
  const int64_t groups = (weight.sizes[1] + format.group - 1) / format.group;
  const int64_t group_bytes = format.group * format.bits / 8;
  importance.resize(static_cast<size_t>(groups * format.group), 1);
  const std::string recipe =
      fmt::format("{} {} {} {} {:x}", format.bits, format.group, format.has_signed_scales,
                  format.has_float16_scales, crc32_of(std::as_bytes(std::span(importance))));
  const auto grouping = std::make_shared<const Grouping>(
      Grouping{weight.cast_to(DType::Float32), format, std::move(importance), tally});

  const auto codes = [grouping, group_bytes](uint64_t first, uint64_t count, Into into) {
    Loss sum;
    grouping->for_each_group(first, count, [&](size_t index, auto weights, float scale) {
      const Loss loss = encode(weights, scale, grouping->format.bits, &into[index * group_bytes]);
      sum = {sum.error + loss.error, sum.signal + loss.signal};
    });
    grouping->tally->add(sum);
  };
  const auto scales = [grouping](uint64_t first, uint64_t count, Into into) {
    grouping->for_each_group(first, count, [&](size_t index, auto /*weights*/, float scale) {
      store_half(into, index, to_bfloat16(scale));
    });
  };
  const auto derived = [&](const char* what, DType dtype, int64_t columns, auto produce) {
    return derived_from(weight, dtype, {rows, columns},
                        {what + recipe,
                         {},
                         static_cast<uint64_t>(rows),
                         static_cast<uint64_t>(columns * info(dtype).bytes),
                         rows_at_once(weight),
                         produce});
  };
  return {derived("codes ", DType::UInt8, groups * group_bytes, codes),
          derived("scales ", DType::BFloat16, groups, scales)};
}

Constant as_float16(const Constant& weight, const std::shared_ptr<Tally>& tally) {
  const auto columns = static_cast<size_t>(weight.sizes[1]);
  const auto produce = [=, wide = weight.cast_to(DType::Float32)](uint64_t first, uint64_t count,
                                                                  Into into) {
    constexpr float kOverflows = 65520;
    Loss sum;
    for_each_row<float>(wide, first, count, columns, [&](size_t row, auto values) {
      float error = 0;
      float signal = 0;
      for (size_t i = 0; i < columns; ++i) {
        const float x = values[i];
        if (!(std::fabs(x) < kOverflows))
          reject(tally->name(), std::isfinite(x) ? "does not fit float16" : "is not finite");
        const uint16_t bits = to_float16(x);
        store_half(into, row * columns + i, bits);
        error += (x - from_float16(bits)) * (x - from_float16(bits));
        signal += x * x;
      }
      sum = {sum.error + error, sum.signal + signal};
    });
    tally->add(sum);
  };
  return derived_from(weight, DType::Float16, weight.sizes,
                      {"float16",
                       {},
                       static_cast<uint64_t>(weight.sizes[0]),
                       2 * columns,
                       rows_at_once(weight),
                       produce});
}

Constant packed_nibbles(const Constant& codes) {
  const auto bytes = static_cast<size_t>(codes.sizes[1] + 1) / 2;
  const auto produce = [=](uint64_t first, uint64_t count, Into into) {
    for_each_row<int8_t>(codes, first, count, 2 * bytes, [&](size_t row, auto values) {
      int all = 0;
      for (size_t i = 0; i < bytes; ++i) {
        const int low = values[2 * i] + 8;
        const int high = values[2 * i + 1] + 8;
        all |= low | high;
        into[row * bytes + i] = static_cast<std::byte>(low + high * 16);
      }
      if (all < 0 || all > 15)
        throw_damaged("its entry " + codes.storage->name() +
                      " has quantised values beyond their range");
    });
  };
  return derived_from(
      codes, DType::UInt8, {codes.sizes[0], static_cast<int64_t>(bytes)},
      {"nibbles", {}, static_cast<uint64_t>(codes.sizes[0]), bytes, rows_at_once(codes), produce});
}

Constant signed_nibbles(const Constant& packed) {
  const auto bytes = static_cast<size_t>(packed.sizes[1]);
  const auto produce = [=](uint64_t first, uint64_t count, Into into) {
    for_each_row<std::byte>(packed, first, count, bytes, [&](size_t row, auto codes) {
      for (size_t i = 0; i < bytes; ++i) into[row * bytes + i] = codes[i] ^ std::byte{0x88};
    });
  };
  return derived_from(packed, DType::UInt8, packed.sizes,
                      {"signed nibbles",
                       {},
                       static_cast<uint64_t>(packed.sizes[0]),
                       bytes,
                       rows_at_once(packed),
                       produce});
}

Constant transposed_nibbles(const Constant& packed) {
  // Each band of the result takes a pass over all of `packed`.
  constexpr uint64_t kBandBytes = uint64_t{32} << 20;
  const auto rows = static_cast<uint64_t>(packed.sizes[0]);
  const auto pairs = static_cast<uint64_t>(packed.sizes[1]);
  const auto produce = [=](uint64_t first, uint64_t count, Into into) {
    constexpr uint64_t kStrip = 128;
    std::vector<uint8_t> strip(kStrip * count);
    const auto put = [&](uint64_t at, unsigned code) {
      into[at / 2] |= static_cast<std::byte>((code ^ 8) << (at % 2 * 4));
    };
    for_each_row<uint8_t>(packed, 0, rows, pairs, [&](uint64_t row, auto bytes) {
      std::copy_n(&bytes[first], count, &strip[row % kStrip * count]);
      if (row % kStrip != kStrip - 1 && row != rows - 1) return;
      for (uint64_t pair = 0; pair < count; ++pair) {
        for (uint64_t each = row - row % kStrip; each <= row; ++each) {
          const unsigned both = strip[each % kStrip * count + pair];
          put(2 * pair * rows + each, both & 15);
          put((2 * pair + 1) * rows + each, both >> 4);
        }
      }
    });
  };
  return derived_from(
      packed, DType::UInt8, {packed.numel()},
      {"transposed", {}, pairs, rows, std::max<uint64_t>(kBandBytes / rows, 1), produce});
}

Constant nibbles_from_blocks(const Constant& blocked, int64_t block, int64_t distance) {
  const auto bytes = static_cast<uint64_t>(blocked.sizes[1]);
  const auto produce = [=](uint64_t first, uint64_t count, Into into) {
    std::vector<uint8_t> all;
    for_each_row<uint8_t>(blocked, first, count, bytes, [&](size_t /*row*/, auto values) {
      all.insert(all.end(), values.begin(), values.end());
    });
    // A last block that is not whole pairs neighbours.
    const bool pairs_neighbours = distance == 1 || count < static_cast<uint64_t>(block);
    for (uint64_t row = 0; row < count; ++row) {
      const uint64_t place = pairs_neighbours ? row / 2 : row % distance;
      const uint64_t shift = 4 * (pairs_neighbours ? row % 2 : row / distance);
      for (uint64_t column = 0; column < 2 * bytes; ++column) {
        const unsigned code = all[column * (count / 2) + place] >> shift & 15;
        into[row * bytes + column / 2] |= static_cast<std::byte>(code << (column % 2 * 4));
      }
    }
  };
  return derived_from(blocked, DType::UInt8, blocked.sizes,
                      {fmt::format("blocks {} {}", block, distance),
                       {},
                       static_cast<uint64_t>(blocked.sizes[0]),
                       bytes,
                       static_cast<uint64_t>(block),
                       produce});
}

}  // namespace pt2c
