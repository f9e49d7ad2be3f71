#include "client/manual/manual.hpp"

namespace gpurun {
namespace {

constexpr std::string_view k_bash_script =
    R"sh(# bash completion for gpurun, made from its option table.

# Sets `place` to the option whose value is at the cursor, or else to the number of operands before
# it. The arguments are the options that take the next word.
_gpurun_place() {
  local word last= option= operands=0
  for word in "${COMP_WORDS[@]:first:COMP_CWORD-first}"; do
    if [[ $word == [=:] ]]; then # bash parts --time=1:30 into five words.
      option=$last
    elif [[ $option ]]; then
      option=
    elif [[ " $* " == *" $word "* ]]; then
      option=$word
    elif [[ $word == -- || ($word != -* && $program_ends_options) ]]; then
      options=
      set --
    elif [[ $word != -* ]]; then
      ((++operands))
    fi
    last=$word
  done
  [[ ${COMP_WORDS[COMP_CWORD]} != = ]] || option=$last
  place=${option:-$operands}
}

_gpurun() {
  local current=$2 command=gpurun first=1 word place program_ends_options= options= words= files=
  for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
    case "$command $word" in
      @NAMES@) command+=" $word" first=$((first + 1)) ;;
      *) break ;;
    esac
  done
  [[ $current != = ]] || current=
  case $command in
@CASES@  esac
  [[ $current != -* || $place == -* ]] || words=$options files=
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
  std::string places;
  const auto offer = [&](std::string_view place, const Candidates& candidates) {
    places += formatted("        {}) {} ;;\n", place, bash_offer(candidates));
  };
  Strings options = {"--help"};
  Strings options_with_values;
  int operands = 0;
  for (const OptionEntry& option : entry.options) {
    if (is_operand(option)) {
      offer(std::to_string(operands++), candidates_for(command, option));
      continue;
    }
    const Strings names = words(option.names, ",");
    append(options, names);
    if (option.kind == OptionKind::value) {
      append(options_with_values, names);
    }
    if (option.kind != OptionKind::flag) {
      offer(join(names, " | "), candidates_for(command, option));
    }
  }
  Strings subcommands;
  for (const CommandEntry& subcommand : entry.subcommands) {
    subcommands.emplace_back(subcommand.name);
  }
  offer("*", {join(subcommands, " "), entry.program != ProgramPlace::none});
  return formatted(R"sh(    '{}')
      options='{}' program_ends_options={}
      _gpurun_place {}
      case $place in
{}      esac
      ;;
)sh",
                   join(command.words, " "), join(options, " "),
                   entry.program == ProgramPlace::after_options ? "yes" : "",
                   join(options_with_values, " "), places);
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
