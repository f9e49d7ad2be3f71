// The manual pages and the shells' completions, made from the option table.
#pragma once

#include "client/command_table.hpp"

namespace gpurun {

/// An entry of the table, with the words that lead to it: {"gpurun", "site", "add"}.
struct NamedCommand {
  Strings words;
  const CommandEntry* entry = nullptr;
};

inline bool is_operand(const OptionEntry& option) {
  return option.kind == OptionKind::operand || option.kind == OptionKind::optional_operand;
}

/// What a shell offers for an option's value or an operand.
struct Candidates {
  /// Fixed words, or a command substitution that prints them.
  std::string words;
  bool files = false;
};
Candidates candidates_for(const NamedCommand& command, const OptionEntry& option);

std::string man_page(const NamedCommand& command);
// Both take every command, `gpurun` itself first.
std::string bash_completion(const std::vector<NamedCommand>& commands);
std::string zsh_completion(const std::vector<NamedCommand>& commands);

}  // namespace gpurun
