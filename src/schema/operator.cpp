#include "schema/operator.h"

#include <map>
#include <mutex>
#include <string>
#include <unordered_map>

#include "base/embedded.h"
#include "base/text.h"

namespace pt2c {

bool Operator::has_tag(std::string_view tag) const {
  for (std::string_view rest = after(tags, "@"); !rest.empty(); rest = after(rest, "@")) {
    if (before(rest, " ") == tag) return true;
  }
  return false;
}

bool Operator::is_builtin() const { return !contains(name, "::"); }

std::string_view Operator::domain() const { return is_builtin() ? "" : before(name, "::"); }

std::string_view Operator::base_name() const { return is_builtin() ? name : before(name, "."); }

std::string_view Operator::overload() const { return is_builtin() ? "" : after(name, "."); }

struct OperatorTable::Cache {
  std::recursive_mutex mutex;
  std::unordered_map<std::string_view, Operator> operators;
  std::map<std::string, std::vector<const Operator*>, std::less<>> overloads;
};

OperatorTable::OperatorTable(std::string_view file)
    : text_(embedded_file(file)), cache_(std::make_unique<Cache>()) {}

OperatorTable::~OperatorTable() = default;

std::string_view OperatorTable::source() const { return before(after(text_, "# "), ";"); }

std::string_view OperatorTable::lines_from(std::string_view prefix) const {
  size_t low = 0;  // Both are always the start of a line.
  size_t high = text_.size();
  while (low < high) {
    const size_t middle = low + (high - low) / 2;
    const size_t line = middle == 0 ? 0 : text_.rfind('\n', middle - 1) + 1;
    if (text_.substr(line, prefix.size()) < prefix) {
      low = text_.find('\n', line) + 1;
    } else {
      high = line;
    }
  }
  return text_.substr(low);
}

const Operator* OperatorTable::find(std::string_view name) const {
  const std::lock_guard lock(cache_->mutex);
  if (const auto known = cache_->operators.find(name); known != cache_->operators.end()) {
    return &known->second;
  }
  const std::string_view line = before(lines_from(std::string(name) + "("), "\n");
  if (name.empty() || before(line, "(") != name) return nullptr;
  const std::string_view schema = before(line, " @");
  Operator parsed{line.substr(0, name.size()), schema, line.substr(schema.size()),
                  parse_signature(schema.substr(name.size()))};
  return &cache_->operators.emplace(line.substr(0, name.size()), std::move(parsed)).first->second;
}

std::vector<const Operator*> OperatorTable::overloads_of(std::string_view base_name) const {
  const std::lock_guard lock(cache_->mutex);
  if (const auto known = cache_->overloads.find(base_name); known != cache_->overloads.end())
    return known->second;
  std::vector<const Operator*> found;
  if (const Operator* default_overload = find(base_name)) found.push_back(default_overload);
  const std::string prefix = std::string(base_name) + ".";
  for (auto rest = lines_from(prefix); rest.starts_with(prefix); rest = after(rest, "\n")) {
    found.push_back(find(before(rest, "(")));
  }
  cache_->overloads.emplace(base_name, found);
  return found;
}

std::vector<std::string_view> OperatorTable::names() const {
  std::vector<std::string_view> names;
  for (auto rest = after(text_, "\n"); !rest.empty(); rest = after(rest, "\n")) {
    names.push_back(before(rest, "("));
  }
  return names;
}

const OperatorTable& torch_operators() {
  static const OperatorTable kTable("aten_operators.txt");
  return kTable;
}

}  // namespace pt2c
