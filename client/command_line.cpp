#include "client/command_line.hpp"

#include <CLI/CLI.hpp>

#include "client/command_table.hpp"
#include "client/console.hpp"

namespace gpurun {
namespace {

void declare(CLI::App& command, const OptionEntry& entry) {
  const std::string names(entry.names);
  const std::string help(entry.help);
  const auto take = [&entry](const std::string& text) {
    try {
      entry.take(text);
    } catch (const Error& error) {
      fail(Problem::invalid, "{}: {}", entry.names, error.what());
    }
  };
  const auto take_all = [take](const CLI::results_t& values) {
    std::ranges::for_each(values, take);
    return true;
  };
  if (entry.kind == OptionKind::flag) {
    command.add_flag_callback(names, [take] { take(""); }, help);
  } else if (entry.kind == OptionKind::flag_with_value) {
    command.add_flag(names)
        ->description(help)
        ->option_text(formatted("[={}]", entry.placeholder))
        ->each([take](const std::string& text) { take(text == "true" ? "" : text); });
  } else if (entry.kind == OptionKind::value) {
    command.add_option(names, take_all, help)
        ->type_name(std::string(entry.placeholder))
        ->take_all();
  } else {
    command.add_option(names, take_all, help)
        ->required(entry.kind == OptionKind::operand)
        ->type_name("");
  }
}

void declare(CLI::App& parent, const CommandEntry& entry, Invocation& invocation) {
  parent.require_subcommand(0, 1);  // Or a second command word would replace the first.
  CLI::App& command = *parent.add_subcommand(std::string(entry.name), std::string(entry.help));
  command.footer("");
  if (entry.handler != nullptr) {
    command.callback([&] { invocation.command = entry.handler; });
  }
  for (const OptionEntry& option : entry.options) {
    declare(command, option);
  }
  for (const CommandEntry& subcommand : entry.subcommands) {
    declare(command, subcommand, invocation);
  }
}

/// `-` and negative numbers do not.
bool looks_like_option(const std::string& argument) {
  return argument.size() > 1 && argument[0] == '-' &&
         !contains("0123456789.", argument.substr(1, 1));
}

/// Adds the option at `next`, with its value, to `options`, and returns its last word.
Strings::const_iterator take_option(const CLI::App& command, Strings::const_iterator next,
                                    Strings::const_iterator end, Strings& options) {
  const std::string name = split(*next, '=').front();
  const CLI::Option* option = command.get_option_no_throw(name);
  if (option == nullptr) {
    fail(Problem::invalid,
         "unknown option {}; if it is for the program, put it after {} (see 'gpurun {} --help')",
         name, command.get_name() == "submit" ? "--" : "the program's name", command.get_name());
  }
  const bool takes_value = option->get_expected_min() > 0;
  if (takes_value && name != *next) {
    append(options, {name, next->substr(name.size() + 1)});
    return next;
  }
  options.push_back(*next);
  if (takes_value && next + 1 != end) {
    options.push_back(*++next);
  }
  return next;
}

/// Moves the program and its arguments into `job`, and returns what is left for CLI11, which would
/// read meaning into arguments such as `ls` and `[1,2]`.
Strings take_program(const CLI::App& command, ProgramPlace place, const Strings& arguments,
                     JobSpec& job) {
  Strings options = {command.get_name()};
  Strings program;
  bool in_options = true;
  for (auto next = arguments.begin() + 1; next != arguments.end(); ++next) {
    if (in_options && *next == "--") {
      in_options = false;
    } else if (in_options && looks_like_option(*next)) {
      next = take_option(command, next, arguments.end(), options);
    } else {
      program.push_back(*next);
      in_options = in_options && place == ProgramPlace::among_options;
    }
  }
  if (!program.empty()) {
    job.program = program.front();
    job.args.assign(program.begin() + 1, program.end());
  }
  return options;
}

/// The command that was named last, for its help.
const CLI::App& innermost(const CLI::App& app) {
  return app.get_subcommands().empty() ? app : innermost(*app.get_subcommands().front());
}

std::string full_name(const CLI::App& command) {
  const CLI::App* parent = command.get_parent();
  return parent == nullptr ? command.get_name() : full_name(*parent) + " " + command.get_name();
}

}  // namespace

std::optional<Invocation> parse_command_line(const Strings& arguments) {
  Invocation invocation;
  const CommandEntry table = command_table(invocation);
  CLI::App app{std::string(table.help), std::string(table.name)};
  app.set_version_flag("--version", "gpurun " GPURUN_VERSION);
  app.footer("Start with: gpurun site add NAME --ssh USER@HOST; gpurun submit ./a.out --gpus 1");
  const std::string first = arguments.empty() ? "" : arguments[0];
  const auto named = std::ranges::find(table.subcommands, first, &CommandEntry::name);
  Strings options = arguments;
  if (named == table.subcommands.end()) {
    for (const CommandEntry& entry : table.subcommands) {
      declare(app, entry, invocation);
    }
  } else {
    declare(app, *named, invocation);  // Declaring them all would be a tenth of a short job.
    if (named->program != ProgramPlace::none) {
      options = take_program(*app.get_subcommand(first), named->program, arguments, invocation.job);
    }
  }
  std::ranges::reverse(options);
  try {
    app.parse(options);
  } catch (const CLI::CallForVersion& version) {
    console().print(formatted("{}\n", version.what()));
    return std::nullopt;
  } catch (const CLI::CallForHelp&) {
    console().print(app.help());
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    fail(Problem::invalid, "{}; see '{} --help'", error.what(), full_name(innermost(app)));
  }
  if (invocation.command == nullptr) {
    Strings names;
    for (const CLI::App* command : innermost(app).get_subcommands({})) {
      names.push_back(command->get_name());
    }
    fail(Problem::invalid, "name a command: {}; see '{} --help'", join(names, ", "),
         full_name(innermost(app)));
  }
  return invocation;
}

}  // namespace gpurun
