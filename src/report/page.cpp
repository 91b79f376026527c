#include "report/page.h"

#include <fmt/core.h>

#include "base/embedded.h"
#include "base/text.h"

namespace pt2c::reporting {
namespace {

/// Without its indentation, and without `<`, which could end the element that holds it. JSON has
/// line breaks only outside strings, and `<` only inside them.
std::string as_element_text(std::string_view json) {
  std::string text;
  for (const std::string_view line : split(json, '\n'))
    text += join(split(trim(line), '<'), "\\u003c");
  return text;
}

}  // namespace

std::string page_with(std::string_view json) {
  return join(split(embedded_file("report.html"), '\n'), "\n", [&](std::string_view line) {
    const auto file_after = [&](std::string_view start) {
      return embedded_file(before(after(line, start), "\""));
    };
    if (line.starts_with("<link rel=\"stylesheet\""))
      return fmt::format("<style>\n{}</style>", file_after("href=\""));
    if (line.starts_with("<script src="))
      return fmt::format("<script>\n{}</script>", file_after("src=\""));
    if (line.starts_with("<script id=\"data\""))
      return fmt::format("{}{}</script>", before(line, "</script>"), as_element_text(json));
    return std::string(line);
  });
}

}  // namespace pt2c::reporting
