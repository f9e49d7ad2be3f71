#include "client/manual/manual.hpp"

namespace gpurun {
namespace {

constexpr std::string_view k_bash_script =
    R"sh(# bash completion for gpurun, made from its option table.
_gpurun() {
  local current=$2 previous=$3 command=gpurun word options= words= files=
  for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
    case "$command $word" in
      @NAMES@) command+=" $word" ;;
      *) break ;;
    esac
  done
  # bash parts --site=hpc into three words.
  [[ $previous != = ]] || previous=${COMP_WORDS[COMP_CWORD-2]}
  [[ $current != = ]] || current=
  case $command in
@CASES@  esac
  [[ $current != -* ]] || words=$options files=
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
  [[ -z $files ]] || compopt -o default
}
complete -F _gpurun gpurun
)sh";

std::string bash_offer(const Candidates& candidates) {
  return candidates.files ? "files=yes" : formatted("words=\"{}\"", candidates.words);
}

std::string bash_case(const NamedCommand& command) {
  const CommandEntry& entry = *command.entry;
  Strings subcommands;
  for (const CommandEntry& subcommand : entry.subcommands) {
    subcommands.emplace_back(subcommand.name);
  }
  Candidates operand{join(subcommands, " "), entry.program != ProgramPlace::none};
  Strings options = {"--help"};
  std::string values;
  for (const OptionEntry& option : entry.options) {
    if (is_operand(option)) {
      operand = candidates_for(command, option);
      continue;
    }
    const Strings names = words(option.names, ",");
    append(options, names);
    if (option.kind == OptionKind::value) {
      values += formatted("        {}) {} ;;\n", join(names, " | "),
                          bash_offer(candidates_for(command, option)));
    }
  }
  return formatted(
      "    '{}')\n      options='{}'\n      case $previous in\n{}        *) {} ;;\n      esac\n"
      "      ;;\n",
      join(command.words, " "), join(options, " "), values, bash_offer(operand));
}

}  // namespace

std::string bash_completion(const std::vector<NamedCommand>& commands) {
  Strings names;
  std::string cases;
  for (const NamedCommand& command : commands) {
    names.push_back(shell_quote(join(command.words, " ")));
    cases += bash_case(command);
  }
  return replace_all(replace_all(std::string(k_bash_script), "@NAMES@", join(names, " | ")),
                     "@CASES@", cases);
}

}  // namespace gpurun
