#include "client/manual/manual.hpp"

namespace gpurun {
namespace {

constexpr std::string_view k_overview = R"(.SH DESCRIPTION
.B gpurun submit ./a.out \-\-gpus 1
behaves like
.BR ./a.out ,
except that it runs on a GPU node of a Slurm or Grid Engine cluster.
The current folder travels with the program, and the files that it writes come back.
.SH EXIT STATUS
The program's; 128+N for signal N; 124 at the time limit; 125 for gpurun's own failures.
.SH ENVIRONMENT
.TP
.B GPURUN_HOME
One folder for all settings and state, in place of the XDG folders.
.SH FILES
.TP
.I gpurun.toml
The project's settings.
.TP
.I ~/.config/gpurun
Your settings, sites and login.
.TP
.I ~/.local/state/gpurun
The gateway's database, log and socket, and your jobs' output.
.TP
.I share/doc/gpurun
The manual, in the folder that gpurun is installed in.
)";

/// Text that roff takes for nothing else, even at the start of a line.
std::string roff(std::string_view text) {
  const std::string escaped = replace_all(std::string(text), "\\", "\\e");
  return "\\&" + replace_all(replace_all(escaped, "-", "\\-"), "'", "\\(aq");
}

/// A help may end in the command's usage, as in "Log in: ssh [COMMAND...]".
struct Help {
  std::string_view summary;
  std::string_view arguments;
};

Help help_of(const CommandEntry& entry) {
  const std::string marker = formatted(": {} ", entry.name);
  const size_t place = entry.help.find(marker);
  if (place == std::string_view::npos) {
    return {entry.help, ""};
  }
  return {entry.help.substr(0, place), entry.help.substr(place + marker.size())};
}

std::string synopsis(const CommandEntry& entry) {
  if (const Help help = help_of(entry); !help.arguments.empty()) {
    return std::string(help.arguments);
  }
  if (!entry.subcommands.empty()) {
    return "COMMAND [ARG...]";
  }
  Strings parts = {"[OPTION...]"};
  for (const OptionEntry& option : entry.options) {
    if (is_operand(option)) {
      parts.push_back(option.kind == OptionKind::operand ? std::string(option.names)
                                                         : formatted("[{}]", option.names));
    }
  }
  if (entry.program != ProgramPlace::none) {
    parts.emplace_back("PROGRAM [ARG...]");
  }
  return join(parts, " ");
}

std::string option_item(const OptionEntry& option) {
  std::string value;
  if (option.kind == OptionKind::value) {
    value = formatted(" \\fI{}\\fR", roff(option.placeholder));
  } else if (option.kind == OptionKind::flag_with_value) {
    value = formatted("[=\\fI{}\\fR]", roff(option.placeholder));
  }
  return formatted(".TP\n\\fB{}\\fR{}\n{}\n",
                   roff(replace_all(std::string(option.names), ",", ", ")), value,
                   roff(option.help));
}

}  // namespace

std::string man_page(const NamedCommand& command) {
  const CommandEntry& entry = *command.entry;
  const std::string name = join(command.words, "-");
  std::string page = formatted(
      ".TH {0} 1 \"\" \"gpurun {1}\"\n.nh\n.ad l\n.SH NAME\n{0} \\- {2}\n.SH SYNOPSIS\n.B "
      "{3}\n{4}\n",
      name, GPURUN_VERSION, roff(help_of(entry).summary), join(command.words, " "),
      roff(synopsis(entry)));
  page += entry.options.empty() ? "" : ".SH OPTIONS\n";
  for (const OptionEntry& option : entry.options) {
    page += option_item(option);
  }
  page += entry.subcommands.empty() ? "" : ".SH COMMANDS\n";
  for (const CommandEntry& subcommand : entry.subcommands) {
    page += formatted(".TP\n.BR {}-{} (1)\n{}\n", name, subcommand.name,
                      roff(help_of(subcommand).summary));
  }
  return page.append(command.words.size() == 1 ? k_overview : ".SH SEE ALSO\n.BR gpurun (1)\n");
}

}  // namespace gpurun
