#include "client/manual/manual.hpp"

namespace gpurun {
namespace {

std::string zsh_text(std::string_view text) {
  std::string escaped;
  for (const char& letter : text) {
    escaped += contains("\\[]:", {&letter, 1}) ? std::string{'\\', letter} : std::string{letter};
  }
  return escaped;
}

/// The `:message:action` of a specification for _arguments.
std::string zsh_value(std::string_view what, const Candidates& candidates) {
  std::string action = candidates.words.empty() ? " " : "{compadd -- " + candidates.words + "}";
  return formatted(":{}:{}", zsh_text(what), candidates.files ? "_files" : action);
}

Strings zsh_specifications(const NamedCommand& command, const OptionEntry& option) {
  const Candidates candidates = candidates_for(command, option);
  if (is_operand(option)) {
    return {zsh_value(option.names, candidates)};
  }
  const std::string help = "[" + zsh_text(option.help) + "]";
  const std::string value = zsh_value(option.placeholder, candidates);
  Strings specifications;
  for (const auto& name : words(option.names, ",")) {
    if (option.kind == OptionKind::value) {
      specifications.push_back(formatted("*{}={}{}", name, help, value));
    } else if (option.kind == OptionKind::flag_with_value) {
      specifications.push_back(formatted("{}=-{}:{}", name, help, value));
    } else {
      specifications.push_back(name + help);
    }
  }
  return specifications;
}

std::string zsh_dispatcher(const NamedCommand& command, const std::string& function) {
  std::string entries;
  for (const CommandEntry& subcommand : command.entry->subcommands) {
    entries +=
        formatted("    {}\n", shell_quote(formatted("{}:{}", subcommand.name, subcommand.help)));
  }
  return formatted(R"sh(  local -a subcommands=(
{}  )
  if ((CURRENT == 2)); then
    _describe command subcommands
  elif (($+functions[{}_$words[2]])); then
    shift words
    ((CURRENT--))
    {}_$words[1]
  fi
)sh",
                   entries, function, function);
}

std::string zsh_arguments(const NamedCommand& command) {
  Strings specifications;
  for (const OptionEntry& option : command.entry->options) {
    append(specifications, zsh_specifications(command, option));
  }
  if (command.entry->program != ProgramPlace::none) {
    specifications.emplace_back("*:PROGRAM:_files");
  }
  std::string text = "  _arguments -S";
  if (command.entry->program == ProgramPlace::after_options) {
    text += " -A '-*'";
  }
  for (const auto& specification : specifications) {
    text += " \\\n    " + shell_quote(specification);
  }
  return text + "\n";
}

}  // namespace

std::string zsh_completion(const std::vector<NamedCommand>& commands) {
  std::string script = "#compdef gpurun\n# Made from gpurun's option table.\n";
  for (const NamedCommand& command : commands) {
    const std::string function = "_" + join(command.words, "_");
    script += formatted("\n{}() {{\n{}}}\n", function,
                        command.entry->subcommands.empty() ? zsh_arguments(command)
                                                           : zsh_dispatcher(command, function));
  }
  return script + "\n_gpurun \"$@\"\n";
}

}  // namespace gpurun
