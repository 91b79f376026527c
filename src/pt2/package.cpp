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

struct StoredProgram {
  std::string root;  ///< With its closing slash, or empty.
  std::string name;  ///< Empty in the flat layout.
};

std::vector<StoredProgram> programs_in(const Zip& zip) {
  std::vector<StoredProgram> programs;
  for (const std::string_view path : zip.names()) {
    const std::string_view folder = path.substr(0, path.rfind('/') + 1);
    const std::string_view file = path.substr(folder.size());
    if (path.starts_with("__MACOSX/") || file.starts_with("._")) continue;
    if (file == kFlatGraph) programs.push_back({std::string(folder), ""});
    if (!file.ends_with(".json") || !folder.ends_with("models/")) continue;
    const std::string root(folder.substr(0, folder.rfind("models/")));
    if (zip.contains(root + "archive_format")) {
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
  throw Error(wanted.empty() ? "the archive holds several programs"
                             : fmt::format("the archive has no one program called {}", wanted),
              "choose with --program, among: " + join(programs, ", ", name_of));
}

Package read_flat(Zip& zip, const std::string& root) {
  Package package{zip.read(root + std::string(kFlatGraph)), {}};
  read_pickled_weights(*zip.read(root + "serialized_state_dict.pt"), package.weights);
  read_pickled_weights(*zip.read(root + "serialized_constants.pt"), package.weights);
  return package;
}

Package read_pt2(Zip& zip, const StoredProgram& program) {
  require_little_endian(zip, program.root);
  Package package{zip.read(fmt::format("{}models/{}.json", program.root, program.name)), {}};
  for (const std::string_view kind : {"weights", "constants"}) {
    const std::string folder = fmt::format("{}data/{}/", program.root, kind);
    if (const std::string pickled = folder + program.name + ".pt"; zip.contains(pickled)) {
      read_pickled_weights(*zip.read(pickled), package.weights);
    } else {
      read_raw_weights(zip, folder, fmt::format("{}_{}_config.json", program.name, kind),
                       package.weights);
    }
  }
  return package;
}

}  // namespace

Package open_package(const std::shared_ptr<const InputFile>& file, std::string_view program) {
  if (!starts_like_zip(file->bytes())) reject_foreign_file(*file);
  Zip zip(file, file->bytes());
  const std::vector<StoredProgram> programs = programs_in(zip);
  if (programs.empty()) reject_foreign_zip(file->path(), zip.names());
  const StoredProgram chosen = choose(programs, program);
  return chosen.name.empty() ? read_flat(zip, chosen.root) : read_pt2(zip, chosen);
}

}  // namespace pt2c
