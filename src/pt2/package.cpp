#include "pt2/package.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "pt2/foreign.h"
#include "pt2c/error.h"

namespace pt2c {
namespace {

/// The whole of the PyTorch 2.6 and 2.7 layout, and of ExecuTorch's.
constexpr std::string_view kFlatGraph = "serialized_exported_program.json";

/// What `torch.export.save` calls its one program.
constexpr std::string_view kDefaultProgram = "model";

std::vector<StoredProgram> programs_in(const Entries& entries) {
  std::vector<StoredProgram> programs;
  for (const std::string_view path : entries.names()) {
    const std::string_view folder = path.substr(0, path.rfind('/') + 1);
    const std::string_view file = path.substr(folder.size());
    if (path.starts_with("__MACOSX/") || file.starts_with("._")) continue;
    if (file == kFlatGraph) programs.push_back({std::string(folder), ""});
    if (!file.ends_with(".json") || !folder.ends_with("models/")) continue;
    const std::string root(folder.substr(0, folder.rfind("models/")));
    if (entries.contains(root + "archive_format")) {
      programs.push_back({root, std::string(file.substr(0, file.rfind(".json")))});
    }
  }
  return programs;
}

StoredProgram choose(const std::vector<StoredProgram>& programs, std::string_view wanted) {
  if (programs.size() == 1 && wanted.empty()) return programs[0];
  const auto name_of = [](const StoredProgram& program) {
    return program.name.empty() ? kDefaultProgram : std::string_view(program.name);
  };
  const auto is_wanted = [&](const StoredProgram& program) { return name_of(program) == wanted; };
  if (std::count_if(programs.begin(), programs.end(), is_wanted) == 1) {
    return *std::find_if(programs.begin(), programs.end(), is_wanted);
  }
  if (programs.front().root != programs.back().root) {
    throw Error(fmt::format("there are several archives in it, such as ./{} and ./{}",
                            programs.front().root, programs.back().root),
                "give pt2c the folder of one of them");
  }
  throw Error(wanted.empty() ? "the archive holds several programs"
                             : fmt::format("the archive has no one program called {}", wanted),
              "choose with --program, among: " + join(programs, ", ", name_of));
}

Weights flat_weights(Entries& entries, const std::string& root) {
  Weights weights;
  read_pickled_weights(*entries.read(root + "serialized_state_dict.pt"), weights);
  read_pickled_weights(*entries.read(root + "serialized_constants.pt"), weights);
  return weights;
}

Weights pt2_weights(Entries& entries, const StoredProgram& program, const AbsentWeights& absent) {
  require_little_endian(entries, program.root);
  Weights weights;
  for (const std::string_view kind : {"weights", "constants"}) {
    const std::string folder = fmt::format("{}data/{}/", program.root, kind);
    if (const std::string pickled = folder + program.name + ".pt"; entries.contains(pickled)) {
      read_pickled_weights(*entries.read(pickled), weights);
    } else {
      read_raw_weights(entries, folder, fmt::format("{}_{}_config.json", program.name, kind),
                       absent, weights);
    }
  }
  return weights;
}

}  // namespace

StoredProgram find_program(const Entries& entries, std::string_view path,
                           std::string_view program) {
  const std::vector<StoredProgram> programs = programs_in(entries);
  if (programs.empty()) reject_foreign_entries(path, entries.names());
  return choose(programs, program);
}

Package open_package(Entries& entries, std::string_view path, std::string_view program,
                     const AbsentWeights& absent) {
  const StoredProgram chosen = find_program(entries, path, program);
  if (chosen.name.empty()) {
    return {entries.read(chosen.root + std::string(kFlatGraph), kJsonBytesLimit),
            [&entries, chosen] { return flat_weights(entries, chosen.root); },
            chosen.root + "serialized_example_inputs.pt"};
  }
  return {entries.read(fmt::format("{}models/{}.json", chosen.root, chosen.name), kJsonBytesLimit),
          [&entries, chosen, absent] { return pt2_weights(entries, chosen, absent); },
          fmt::format("{}data/sample_inputs/{}.pt", chosen.root, chosen.name)};
}

}  // namespace pt2c
