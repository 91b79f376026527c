// The man page, in roff.

#include <fmt/core.h>

#include "base/text.h"
#include "cli/help.h"
#include "formats/registry.h"
#include "pt2c/version.h"

namespace pt2c::cli {
namespace {

/// One line of plain text.
std::string line(std::string_view text) {
  std::string escaped = text.starts_with('.') ? "\\&" : "";
  for (const char c : text) {
    switch (c) {
      case '\\': escaped += "\\e"; break;
      case '-': escaped += "\\-"; break;
      case '\'': escaped += "\\(aq"; break;
      case '`': escaped += "\\(ga"; break;
      case '~': escaped += "\\(ti"; break;
      default: escaped += c;
    }
  }
  return escaped + "\n";
}

std::string definitions(const std::vector<HelpRow>& rows) {
  return join(rows, "", [](const HelpRow& row) {
    return ".TP\n.B " + line(row.term) + line(row.meaning + ".");
  });
}

/// Indented lines are kept as they are, and the others filled.
std::string prose_and_commands(std::string_view text) {
  std::string roff = ".PP\n";
  for (const std::string_view each : split(text, '\n')) {
    if (each.empty()) {
      roff += ".PP\n";
    } else {
      roff += each.starts_with(' ') ? ".nf\n" + line(each) + ".fi\n" : line(each);
    }
  }
  return roff;
}

std::string section_of(const Command& command) {
  return ".SS " + line(usage_of(command)) + line(fmt::format("{}.", command.summary)) +
         definitions(option_rows(command)) + prose_and_commands(examples_of(command.name));
}

Exit run_manual(const Arguments& /*arguments*/, Console& console) {
  const std::vector<Command> commands = all_commands();
  const auto synopsis = [](const Command& command) { return line(usage_of(command)); };
  console.out << fmt::format(".TH PT2C 1 \"\" \"pt2c {}\" \"User Commands\"\n.nh\n.ad l\n",
                             version())
              << ".SH NAME\n"
              << line(fmt::format("pt2c - {}", kProgramSummary)) << ".SH SYNOPSIS\n"
              << join(commands, ".br\n", synopsis) << ".SH DESCRIPTION\n"
              << line(
                     "pt2c reads the archives that torch.export.save writes. It lists what stands "
                     "between a model and a target, and writes it as " +
                     extensions() +
                     ". "
                     "Where it cannot be right, it refuses and says why.")
              << prose_and_commands(examples_of("pt2c")) << ".SH OPTIONS\n"
              << definitions(program_option_rows()) << ".SH COMMANDS\n"
              << join(commands, "", section_of) << ".SH EXIT STATUS\n"
              << definitions(exit_code_rows()) << ".SH ENVIRONMENT\n"
              << definitions({{"NO_COLOR", "If it is not empty, nothing is coloured"}});
  return Exit::Done;
}

}  // namespace

Command manual_command() { return {"manual", "Print the man page", {}, run_manual}; }

}  // namespace pt2c::cli
