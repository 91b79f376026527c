#include "pt2/foreign.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "pt2c/error.h"

namespace pt2c {
namespace {

constexpr std::string_view kHowToExport =
    "    program = torch.export.export(model.eval(), example_args)\n"
    "    torch.export.save(program, \"model.pt2\")";

[[noreturn]] void reject(std::string_view path, std::string_view what,
                         std::string_view first_step) {
  throw Error(fmt::format("{} is {}, not a .pt2 archive of an exported program", path, what),
              fmt::format("{}:\n{}", first_step, kHowToExport));
}

[[noreturn]] void reject_checkpoint(std::string_view path) {
  reject(path, "a torch.save checkpoint",
         "build the model, load these weights into it, and export it");
}

}  // namespace

void reject_foreign_file(const InputFile& file) {
  const std::string& path = file.path();
  const std::string start = file.text({0, 262});
  if (start.empty()) throw Error(path + " is empty", "the copy or download may have failed");
  if (start.starts_with("version https://git-lfs")) {
    throw Error(path + " is a Git LFS pointer, not the archive itself", "run `git lfs pull`");
  }
  if (trim(start).starts_with('<') || start.starts_with("\xef\xbb\xbf<")) {
    throw Error(path + " is an HTML or XML page, not a .pt2 archive",
                "the download may have returned an error or a login page");
  }
  if (std::string_view("PK\x03\x04").starts_with(start)) throw Error(path + " is truncated");
  if (start.starts_with("\x80\x02\x8a\x0a\x6c\xfc\x9c\x46")) reject_checkpoint(path);
  const bool is_tar = start.ends_with("ustar");
  if (is_tar || start.starts_with("\x1f\x8b")) {
    throw Error(path + " is a tar or gzip file, not a .pt2 archive", "unpack it first");
  }
  std::string_view what = "no ZIP file at all";
  if (start.starts_with("GGUF")) what = "a GGUF file";
  if (start.size() > 10 && start.substr(8, 2) == "{\"") what = "a safetensors file";
  if (start.size() > 8 && start.substr(4, 4) == "ET12") what = "an ExecuTorch program";
  reject(path, what, "make one in Python");
}

void reject_foreign_entries(std::string_view path, const std::vector<std::string_view>& entries) {
  const auto has = [&](std::string_view part) {
    return std::any_of(entries.begin(), entries.end(),
                       [&](std::string_view entry) { return contains(entry, part); });
  };
  if (has("data/aotinductor/")) {
    reject(path, "an AOTInductor package of compiled code", "save the exported program itself");
  }
  if (has("/constants.pkl") || has("/code/__torch__")) {
    reject(path, "a TorchScript file", "export the original nn.Module instead");
  }
  if (has("/data.pkl")) reject_checkpoint(path);
  for (const std::string_view entry : entries) {
    if (!entry.ends_with(".pt2")) continue;
    throw Error(fmt::format("{} is not a .pt2 archive, but has one inside: {}", path, entry),
                "give pt2c that file, unpacked if it is zipped");
  }
  reject(path, "a ZIP file or a folder with no graph in it", "make one in Python");
}

}  // namespace pt2c
