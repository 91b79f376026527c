#include "pipeline/quantization.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "pt2c/error.h"

namespace pt2c {
namespace {

void require(bool holds, const std::string& otherwise, const std::string& help) {
  if (!holds) throw Error(otherwise, help);
}

bool has_budget(const ConvertOptions& options) { return options.max_size || options.max_loss; }

}  // namespace

ConvertOptions with_quantization_settled(ConvertOptions options) {
  const bool has_samples = !options.calibrate.empty();
  const std::string_view needs_samples = options.activations ? "--activations"
                                         : options.max_size  ? "--max-size"
                                         : options.max_loss  ? "--max-loss"
                                                             : "";
  require(has_samples || needs_samples.empty(), fmt::format("{} needs --calibrate", needs_samples),
          "give it sample inputs: a .npz file, or a folder of images");
  require(is_one_of(options.activations.value_or("int8"), "int8 int16"),
          fmt::format("--activations cannot be `{}`", printable(options.activations.value_or(""))),
          "use int8 or int16");
  require(options.max_loss.value_or(1) > 0, "--max-loss must be above 0",
          "it is a share of an output's spread, such as 0.05");
  if (options.activations) {
    require(options.quantize.value_or(WeightType::Int8) == WeightType::Int8,
            "--activations gives int8 weights", "leave --quantize out");
    options.quantize.reset();
  } else if (has_budget(options) && !options.quantize) {
    options.quantize = WeightType::Int4;
  }
  const bool has_codes =
      options.activations || options.quantize.value_or(WeightType::Float16) != WeightType::Float16;
  require(has_codes || !has_samples, "--calibrate needs --activations, or --quantize int8 or int4",
          "");
  require(has_codes || !options.group_size, "--group-size needs --quantize int8 or int4", "");
  require(has_codes || options.quantize || options.keep.empty(),
          "--keep needs --quantize or --activations", "");
  require(
      !(has_codes || options.quantize || options.image) || options.weights != WeightStorage::Link,
      fmt::format("{} changes the weights, so they cannot be linked",
                  options.activations ? "--activations"
                  : options.quantize  ? "--quantize"
                                      : "--image"),
      "");
  require(options.image || has_samples || (options.image_mean.empty() && options.image_std.empty()),
          "--mean and --std need --image or --calibrate", "");
  const auto is_sound = [](double x) { return std::isfinite(x); };
  require(std::ranges::all_of(options.image_mean, is_sound) &&
              std::ranges::all_of(options.image_std,
                                  [](double x) { return std::isnormal(x) && x > 0; }),
          "--mean must be finite, and --std above 0", "");
  require(std::ranges::all_of(options.image_mean, [](double x) { return x >= 0 && x <= 1; }),
          "--mean is for pixels from 0 to 1, and lies outside them",
          "divide numbers that are for pixels up to 255 by 255, also those of --std");
  return options;
}

std::shared_ptr<WeightQuantizer> quantizer_for(const ConvertOptions& options,
                                               const WeightFormats& formats) {
  if (!options.quantize && !options.activations) return nullptr;
  const int group = options.group_size.value_or(32);
  require(group >= 16 && group <= 256 && (group & (group - 1)) == 0,
          fmt::format("no kernel takes groups of {}", group),
          "use --group-size 16, 32, 64, 128 or 256");
  const bool has_int4 = options.quantize == WeightType::Int4 ||
                        std::ranges::any_of(options.keep, [](const std::string& each) {
                          return each.ends_with("=int4");
                        });
  require(!has_int4 || group >= formats.least_int4_group,
          fmt::format("{}'s groups have at least {} weights", formats.kernels,
                      formats.least_int4_group),
          fmt::format("use --group-size {}", formats.least_int4_group));
  return std::make_shared<WeightQuantizer>(
      QuantizeOptions{formats, options.quantize, group,
                      has_budget(options) && !options.activations},
      options.keep);
}

std::optional<CalibrationOptions> calibration_for(const ConvertOptions& options,
                                                  const WeightFormats& formats) {
  if (options.calibrate.empty()) return std::nullopt;
  CalibrationOptions calibration{
      options.calibrate, normalization_for(options), {options.max_size, options.max_loss}, {}};
  if (!options.activations) return calibration;
  const bool avoids_floats =
      options.integer_io || is_one_of(options.device.value_or("cpu"), "npu micro");
  const bool is_wide = options.activations == "int16";
  calibration.integers = {is_wide ? DType::Int16 : DType::Int8, avoids_floats,
                          is_wide ? 127 : formats.largest_weight,
                          formats.has_float_results && !avoids_floats};
  return calibration;
}

std::optional<Normalization> normalization_for(const ConvertOptions& options) {
  if (!options.image && options.image_mean.empty() && options.image_std.empty())
    return std::nullopt;
  Normalization normalization;
  if (!options.image_mean.empty()) normalization.mean = options.image_mean;
  if (!options.image_std.empty()) normalization.deviation = options.image_std;
  return normalization;
}

}  // namespace pt2c
