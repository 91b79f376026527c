// A whole archive, up to where its graph would be parsed.

#include "archive/zip.h"

#include "fuzzer.h"
#include "pt2/foreign.h"

void pt2c::fuzz(std::string_view input) {
  const auto file = std::make_shared<InputFile>("input", std::string(input));
  if (!starts_like_zip(*file)) reject_foreign_file(*file);
  Entries entries = zip_entries(file);
  const Package package = open_package(entries, file->path(), "");
  package.graph_json->check();
  read_elements(package.read_weights());
}
