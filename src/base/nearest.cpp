#include "base/nearest.h"

#include <algorithm>
#include <numeric>

#include "base/text.h"

namespace pt2c {
namespace {

size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 1; j < row.size(); ++j) {
      const size_t replaced = diagonal + (letter == b[j - 1] ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min({replaced, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

std::string suggest_nearest(std::string_view name, const std::vector<std::string_view>& known) {
  constexpr size_t kMostShown = 3;
  // Any short word is three edits from any other.
  size_t lowest = std::min<size_t>(3, (name.size() + 1) / 2);
  std::vector<std::string_view> nearest;
  for (const std::string_view candidate : known) {
    if (candidate.size() + lowest < name.size()) continue;
    const size_t distance = edit_distance(name, candidate);
    if (distance > lowest) continue;
    if (distance < lowest) nearest.clear();
    lowest = distance;
    if (nearest.size() < kMostShown) nearest.push_back(candidate);
  }
  return nearest.empty() ? "" : "did you mean " + join(nearest, " or ") + "?";
}

}  // namespace pt2c
