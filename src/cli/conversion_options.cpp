#include "cli/conversion_options.h"

#include "base/text.h"

namespace pt2c::cli {
namespace {

std::vector<std::string> codes_of(const Arguments& arguments, std::string_view option) {
  std::vector<std::string> codes;
  for (const std::string& list : arguments.all(option)) {
    for (const std::string_view code : split(list, ',')) codes.emplace_back(trim(code));
  }
  return codes;
}

}  // namespace

std::vector<Option> with_conversion_options(std::vector<Option> others) {
  others.insert(
      others.end(),
      {
          {"--opset", "N",
           "For ONNX, from 13 to 23 (default: 20, or the lowest higher one that the model needs)"},
          {"--deny", "CODES", "Make errors of these, such as W0401,W0402", Option::Use::Repeated},
          {"--warn", "CODES", "Make warnings of these", Option::Use::Repeated},
          {"--ignore", "CODES", "Leave these out", Option::Use::Repeated},
      });
  return others;
}

ConvertOptions conversion_options(const Arguments& arguments) {
  ConvertOptions options;
  options.opset = arguments.integer("--opset");
  options.levels = {codes_of(arguments, "--deny"), codes_of(arguments, "--warn"),
                    codes_of(arguments, "--ignore")};
  return options;
}

}  // namespace pt2c::cli
