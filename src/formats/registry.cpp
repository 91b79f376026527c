#include "formats/registry.h"

#include <fmt/core.h>

#include <stdexcept>

#include "base/text.h"

namespace pt2c {

// clang-format off
namespace coreai { Format format(); }
namespace executorch { Format format(); }
namespace litert { Format format(); }
namespace onnx { Format format(); }
namespace npu { Npu neutron(); }
// clang-format on

std::span<const Format> all_formats() {
  static const Format kFormats[] = {onnx::format(), executorch::format(), litert::format(),
                                    coreai::format()};
  return kFormats;
}

std::span<const npu::Npu> all_npus() {
  static const npu::Npu kNpus[] = {npu::neutron()};
  return kNpus;
}

const Format& format_for_file(const std::string& path) {
  for (const Format& format : all_formats()) {
    if (path.ends_with(format.extension)) return format;
  }
  throw Error(fmt::format("cannot tell which format {} should have", path),
              "give it the extension " + extensions());
}

std::string extensions() {
  return join(all_formats(), " or ", [](const Format& each) { return each.extension; });
}

std::string formats_taking(std::string_view option) {
  std::vector<std::string_view> nouns;
  for (const Format& format : all_formats()) {
    if (format.takes(option)) nouns.push_back(format.noun);
  }
  return nouns.empty() ? "" : fmt::format("For {}: ", join(nouns, " or "));
}

const Format& format_taking(std::string_view option) {
  for (const Format& format : all_formats()) {
    if (format.takes(option)) return format;
  }
  throw std::logic_error(fmt::format("no format takes {}", option));
}

}  // namespace pt2c
