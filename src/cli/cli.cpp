#include "cli/cli.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include "base/text.h"
#include "cli/command.h"
#include "cli/help.h"
#include "cli/typos.h"

namespace pt2c::cli {
namespace {

void declare(CLI::App& app, const Option& option, Arguments& arguments) {
  std::vector<std::string>& values = arguments.slot(option.name());
  const std::string names(option.names);
  if (option.value.empty()) {
    app.add_flag_callback(names, [&values] { values.emplace_back(); });
    return;
  }
  CLI::Option* declared = app.add_option(names, [&values](const CLI::results_t& given) {
    values = given;
    return true;
  });
  declared->type_name(std::string(option.value))->required(option.use == Option::Use::Required);
  if (option.use == Option::Use::Repeated) declared->take_all();
  if (option.use == Option::Use::OneOrMore)
    declared->required()->expected(1, -1)->allow_extra_args()->take_all();
}

void print_error(const Console& console, std::string_view message, std::string_view help) {
  console.err << (console.colour_err ? "\x1b[1;31merror\x1b[0m: " : "error: ") << printable(message)
              << "\n";
  if (help.empty()) return;
  console.err << "  = help: " << join(split(help, '\n'), "\n", printable) << "\n";
}

Exit execute(const Command& command, const std::vector<std::string>& words, Console& console) {
  CLI::App app;
  app.allow_windows_style_options(false);  // A path may start with a slash there too.
  Arguments arguments;
  for (const Option& option : command.options) declare(app, option, arguments);
  try {
    app.parse(std::vector<std::string>(words.rbegin(), words.rend()));
  } catch (const CLI::CallForHelp&) {
    console.out << command_help(command);
    return Exit::Done;
  } catch (const CLI::ParseError& error) {
    reject_unknown_flags(command, words);
    throw Error(error.what(), see_help(command));
  }
  reject_unknown_choices(command, arguments);
  return command.run(arguments, console);
}

Exit parse_and_run(std::vector<std::string> words, Console& console) {
  const std::vector<Command> commands = all_commands();
  if (words.empty()) {
    console.err << program_help(commands);
    return Exit::BadInput;
  }
  const std::string first = words.front();
  words.erase(words.begin());
  if (first == "--version") {
    console.out << version_text();
  } else if (is_one_of(first, "-h --help help")) {
    console.out << (words.empty() ? program_help(commands)
                                  : command_help(command_named(words.front(), commands)));
  } else {
    return execute(command_named(first, commands), words, console);
  }
  return Exit::Done;
}

}  // namespace

std::vector<Command> all_commands() {
  return {export_command(),  inspect_command(), check_command(),      convert_command(),
          verify_command(),  run_command(),     partition_command(),  report_command(),
          explain_command(), ops_command(),     completion_command(), manual_command()};
}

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
