#include "diag/registry.h"

#include <fmt/core.h>

#include "base/embedded.h"
#include "base/nearest.h"
#include "base/text.h"
#include "pt2c/error.h"

namespace pt2c {
namespace {

constexpr std::string_view kEntry = "\n== ";
constexpr std::string_view kBad = "\n-- bad\n";
constexpr std::string_view kGood = "\n-- good\n";

CodeEntry parse_entry(std::string_view text) {
  const std::string_view heading = before(text, "\n");
  return {before(heading, " "), after(heading, " "), before(after(text, "\n"), kBad),
          before(after(text, kBad), kGood), trim(after(text, kGood))};
}

}  // namespace

const std::vector<CodeEntry>& code_registry() {
  static const std::vector<CodeEntry> kEntries = [] {
    std::vector<CodeEntry> entries;
    std::string_view rest = embedded_file("diagnostics.txt");
    while (!(rest = after(rest, kEntry)).empty()) {
      entries.push_back(parse_entry(before(rest, kEntry)));
    }
    return entries;
  }();
  return kEntries;
}

const CodeEntry* find_code(std::string_view code) {
  for (const CodeEntry& entry : code_registry()) {
    if (entry.code == code) return &entry;
  }
  return nullptr;
}

const CodeEntry& code_entry(std::string_view code) {
  if (const CodeEntry* entry = find_code(code)) return *entry;
  std::vector<std::string_view> codes;
  for (const CodeEntry& entry : code_registry()) codes.push_back(entry.code);
  const std::string nearest = suggest_nearest(code, codes);
  throw Error(fmt::format("there is no code {}", code),
              nearest.empty() ? "`pt2c explain` lists them" : nearest);
}

}  // namespace pt2c
