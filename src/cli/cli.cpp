#include "cli/cli.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>

#include "base/text.h"
#include "cli/command.h"
#include "pt2c/version.h"

namespace pt2c::cli {
namespace {

std::vector<Command> commands() {
  return {inspect_command(), check_command(), convert_command(), explain_command(), ops_command()};
}

void declare(CLI::App& app, const Option& option, Arguments& arguments) {
  std::vector<std::string>& values = arguments.slot(split(option.names, ',').back());
  const std::string names(option.names);
  if (option.value.empty()) {
    app.add_flag_callback(
        names, [&values] { values.emplace_back(); }, std::string(option.help));
    return;
  }
  CLI::Option* declared = app.add_option(
      names,
      [&values](const CLI::results_t& given) {
        values = given;
        return true;
      },
      std::string(option.help));
  declared->type_name(std::string(option.value))->required(option.use == Option::Use::Required);
  if (option.use == Option::Use::Repeated) declared->take_all();
  if (!option.choices.empty()) declared->check(CLI::IsMember(option.choices));
}

void print_error(const Console& console, std::string_view message, std::string_view help) {
  console.err << (console.colour_err ? "\x1b[1;31merror\x1b[0m: " : "error: ") << printable(message)
              << "\n";
  if (help.empty()) return;
  console.err << "  = help: " << join(split(help, '\n'), "\n", printable) << "\n";
}

Exit parse_and_run(std::vector<std::string> words, Console& console) {
  CLI::App app("Checks exported PyTorch models, and converts them without Python.", "pt2c");
  app.set_version_flag("--version", "pt2c " + std::string(version()));
  app.require_subcommand(1);
  const std::vector<Command> all = commands();
  std::vector<Arguments> arguments(all.size());
  for (size_t i = 0; i < all.size(); ++i) {
    CLI::App* command = app.add_subcommand(std::string(all[i].name), std::string(all[i].summary));
    command->footer(std::string(all[i].examples));
    for (const Option& option : all[i].options) declare(*command, option, arguments[i]);
  }
  try {
    std::reverse(words.begin(), words.end());
    app.parse(words);
  } catch (const CLI::Success& request) {
    app.exit(request, console.out, console.err);
    return Exit::Done;
  } catch (const CLI::ParseError& error) {
    throw Error(error.what(), "see `pt2c --help`");
  }
  for (size_t i = 0; i < all.size(); ++i) {
    if (app.got_subcommand(std::string(all[i].name))) return all[i].run(arguments[i], console);
  }
  return Exit::BadInput;
}

}  // namespace

Exit run(std::vector<std::string> arguments, Console& console) {
  constexpr std::string_view kReport =
      "please report it to pt2c's maintainers, with the command and, if you can, the archive";
  try {
    const Exit exit = parse_and_run(std::move(arguments), console);
    if (!console.out.flush()) throw Error("cannot write to standard output");
    return exit;
  } catch (const Error& error) {
    print_error(console, error.what(), error.help());
    return Exit::BadInput;
  } catch (const std::bad_alloc&) {
    print_error(console, "there is not enough memory", "");
    return Exit::BadInput;
  } catch (const std::exception& error) {
    print_error(console, std::string("this is a bug in pt2c: ") + error.what(), kReport);
  } catch (...) {
    print_error(console, "this is a bug in pt2c: an unknown exception was thrown", kReport);
  }
  return Exit::Bug;
}

}  // namespace pt2c::cli
