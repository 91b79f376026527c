#include "cli/help.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/embedded.h"
#include "base/text.h"
#include "formats/registry.h"
#include "pt2c/version.h"

namespace pt2c::cli {
namespace {

constexpr size_t kPageWidth = 80;
/// A longer term gets a line of its own.
constexpr size_t kWidestTerm = 22;

/// Every line but the first is indented.
std::string wrapped(std::string_view text, size_t indent) {
  std::string lines;
  size_t column = indent;
  for (const std::string_view word : split(text, ' ')) {
    if (column > indent) {
      const bool fits = column + 1 + word.size() <= kPageWidth;
      lines += fits ? " " : "\n" + std::string(indent, ' ');
      column = fits ? column + 1 : indent;
    }
    lines += word;
    column += word.size();
  }
  return lines;
}

std::string table(std::string_view title, const std::vector<HelpRow>& rows) {
  size_t width = 0;
  for (const HelpRow& row : rows) {
    if (row.term.size() <= kWidestTerm) width = std::max(width, row.term.size());
  }
  const size_t indent = width + 4;
  std::string text = fmt::format("{}:\n", title);
  for (const HelpRow& row : rows) {
    const std::string gap = row.term.size() > width ? "\n" + std::string(indent, ' ') : "  ";
    text += fmt::format("  {:{}}{}{}\n", row.term, width, gap, wrapped(row.meaning, indent));
  }
  return text;
}

HelpRow row_of(const Option& option) {
  HelpRow row{join(split(option.names, ','), ", "), option.help};
  if (!option.is_positional() && !option.value.empty()) row.term.append(" ").append(option.value);
  const auto add_sentence = [&](const std::string& sentence) {
    row.meaning += (row.meaning.empty() ? "" : ". ") + sentence;
  };
  if (!option.choices.empty()) add_sentence("One of " + join(option.choices, ", "));
  if (option.use == Option::Use::Repeated) add_sentence("May be repeated");
  return row;
}

/// A table starts with a line such as `# torch 2.15.0; written by ...`.
HelpRow table_version(std::string term, std::string_view file) {
  return {std::move(term), std::string(before(after(embedded_file(file), "# "), ";"))};
}

}  // namespace

std::string usage_of(const Command& command) {
  std::string usage = fmt::format("pt2c {}", command.name);
  bool has_more = false;
  for (const Option& option : command.options) {
    const bool is_required =
        option.use == Option::Use::Required || option.use == Option::Use::OneOrMore;
    if (option.is_positional()) {
      usage += is_required ? fmt::format(" {}", option.names) : fmt::format(" [{}]", option.names);
    } else if (is_required) {
      usage += fmt::format(" {} {}", before(option.names, ","), option.value);
    } else {
      has_more = true;
    }
  }
  return has_more ? usage + " [OPTIONS]" : usage;
}

std::vector<HelpRow> option_rows(const Command& command) {
  std::vector<HelpRow> rows;
  rows.reserve(command.options.size());
  for (const Option& option : command.options) rows.push_back(row_of(option));
  return rows;
}

std::vector<HelpRow> program_option_rows() {
  return {{"-h, --help", "Show this help, or after a command its own"},
          {"--version", "Show the versions of pt2c and of its operator tables"}};
}

std::vector<HelpRow> exit_code_rows() {
  return {{"0", "Done, with warnings at most"},
          {"1", "The model does not fit the target, or its conversion is not right"},
          {"2", "Wrong usage, an unreadable archive, or an output that cannot be written"},
          {"3", "A bug in pt2c"}};
}

std::string program_help(const std::vector<Command>& commands) {
  std::vector<HelpRow> rows;
  rows.reserve(commands.size());
  for (const Command& command : commands)
    rows.push_back({std::string(command.name), command.summary});
  return fmt::format("{}.\n\nUsage: pt2c COMMAND [ARGUMENTS]\n\n{}\n{}\n{}\n{}\n", kProgramSummary,
                     table("Commands", rows), table("Options", program_option_rows()),
                     table("Exit codes", exit_code_rows()), examples_of("pt2c"));
}

std::string command_help(const Command& command) {
  std::vector<HelpRow> rows = option_rows(command);
  rows.push_back({"-h, --help", "Show this help"});
  return fmt::format("{}.\n\nUsage: {}\n\n{}\n{}\n", wrapped(command.summary, 0), usage_of(command),
                     table("Arguments", rows), examples_of(command.name));
}

std::string_view examples_of(std::string_view command) {
  const std::string_view rest =
      after(embedded_file("command_help.txt"), fmt::format("\n[{}]\n", command));
  return trim(before(rest, "\n\n["));
}

std::string see_help(const Command& command) {
  return fmt::format("see `pt2c {} --help`", command.name);
}

std::string version_text() {
  std::vector<HelpRow> rows{table_version("ATen schemas", "aten_operators.txt"),
                            table_version("Edge dtypes", "edge_rows.txt")};
  for (const Format& format : all_formats()) {
    for (const auto& [title, file] : format.tables)
      rows.push_back(table_version(std::string(title), file));
  }
  return fmt::format("pt2c {}\n{}", version(), table("Operator tables", rows));
}

}  // namespace pt2c::cli
