#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "diag/registry.h"
#include "pt2c/diagnostic.h"

namespace pt2c {
namespace {

constexpr size_t kMostLocationsShown = 4;
constexpr std::string_view kRed = "1;31";
constexpr std::string_view kYellow = "1;33";
constexpr std::string_view kBlue = "1;34";
constexpr std::string_view kBold = "1";

class TextFormatter {
 public:
  TextFormatter(const Diagnostic& diagnostic, bool colour)
      : diagnostic_(diagnostic), colour_(colour) {
    for (const Location& location : diagnostic.locations) {
      margin_ = std::max(margin_, std::to_string(location.line).size());
    }
  }

  std::string format() {
    headline();
    const size_t shown = std::min(diagnostic_.locations.size(), kMostLocationsShown);
    for (size_t i = 0; i < shown; ++i) place(diagnostic_.locations[i]);
    if (shown == 0 && !diagnostic_.nodes.empty()) arrow("node " + diagnostic_.nodes[0]);
    if (const size_t hidden = diagnostic_.locations.size() - shown; hidden > 0) {
      remark("note", "and at " + counted(hidden, "more line"));
    }
    for (const std::string& note : diagnostic_.notes) remark("note", note);
    if (!diagnostic_.help.empty()) remark("help", diagnostic_.help);
    return std::move(text_);
  }

 private:
  std::string paint(std::string_view style, std::string_view text) const {
    return colour_ ? fmt::format("\x1b[{}m{}\x1b[0m", style, text) : std::string(text);
  }

  void headline() {
    const bool is_error = diagnostic_.severity == Severity::Error;
    const size_t count = diagnostic_.nodes.size();
    text_ += paint(is_error ? kRed : kYellow,
                   fmt::format("{}[{}]", name_of(diagnostic_.severity), diagnostic_.code));
    text_ += paint(kBold, ": " + printable(diagnostic_.message));
    text_ += count > 1 ? fmt::format(" ({} nodes)\n", count) : "\n";
  }

  void arrow(std::string_view where) {
    text_ += fmt::format("{:{}}{} {}\n", "", margin_, paint(kBlue, "-->"), printable(where));
  }

  void gutter(std::string_view label, std::string_view text) {
    text_ += paint(kBlue, fmt::format("{:>{}} |", label, margin_));
    text_ += text.empty() ? "\n" : "     " + printable(text) + "\n";
  }

  void place(const Location& location) {
    std::string where = fmt::format("{}:{}", location.file, location.line);
    if (!location.function.empty()) where += ", in " + location.function;
    if (!location.module.empty()) where += " (module " + location.module + ")";
    arrow(where);
    if (location.source.empty()) return;
    gutter("", "");
    gutter(std::to_string(location.line), location.source);
    gutter("", "");
  }

  void remark(std::string_view kind, std::string_view text) {
    text_ += fmt::format("{:{}} {} {}: {}\n", "", margin_, paint(kBlue, "="), paint(kBold, kind),
                         printable(text));
  }

  const Diagnostic& diagnostic_;
  bool colour_;
  size_t margin_ = 2;
  std::string text_;
};

}  // namespace

std::string to_text(const std::vector<Diagnostic>& diagnostics, bool colour) {
  return join(diagnostics, "\n",
              [&](const Diagnostic& each) { return TextFormatter(each, colour).format(); });
}

}  // namespace pt2c
