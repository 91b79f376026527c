#include "diag/origin.h"

#include <algorithm>

#include "base/text.h"

namespace pt2c {
namespace {

bool is_inside_pytorch(std::string file) {
  std::replace(file.begin(), file.end(), '\\', '/');
  for (const std::string_view root : {"site-packages/", "dist-packages/"}) {
    if (contains(file, root)) file = std::string(after(file, root));
  }
  // Generated code has names such as <eval_with_key>.3.
  return file.starts_with("<eval_with_key") || file.starts_with("torch/") ||
         contains(file, "/torch/nn/") || contains(file, "/torch/_") || contains(file, "/torch/fx/");
}

/// Reads `File "model.py", line 41, in forward`.
std::optional<Location> parse_frame(std::string_view line) {
  if (!line.starts_with("File \"")) return std::nullopt;
  Location frame;
  frame.file = before(after(line, "\""), "\", line ");
  const std::string_view rest = after(line, "\", line ");
  const int64_t number = parse_integer(before(rest, ",")).value_or(0);
  frame.line = static_cast<int>(std::clamp<int64_t>(number, 0, INT32_MAX));
  frame.function = after(rest, ", in ");
  return frame;
}

}  // namespace

std::optional<Location> Origin::location() const {
  std::vector<Location> frames;
  for (const std::string_view line : split(stack_trace, '\n')) {
    if (std::optional<Location> frame = parse_frame(trim(line))) {
      frames.push_back(std::move(*frame));
    } else if (!frames.empty() && frames.back().source.empty()) {
      frames.back().source = trim(line);
    }
  }
  if (frames.empty()) return std::nullopt;
  const auto own = std::find_if(frames.rbegin(), frames.rend(), [](const Location& frame) {
    return !is_inside_pytorch(frame.file);
  });
  Location found = own == frames.rend() ? frames.back() : *own;
  found.module = module_path();
  return found;
}

std::string_view Origin::module_path() const {
  // Entries are `key,path,class`, outermost first.
  const std::string_view path = before(after(split(module_stack, ';').back(), ","), ",");
  return path.starts_with("_empty_nn_module_stack") ? "" : path;
}

}  // namespace pt2c
