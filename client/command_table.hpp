// The one table of commands and options. The parser, the help, the manual pages and the shells'
// completions are all made from it.
#pragma once

#include "client/invocation.hpp"

namespace gpurun {

enum class OptionKind {
  flag,
  /// A flag that may have a value, but only after `=`.
  flag_with_value,
  /// May be given many times.
  value,
  operand,
  optional_operand,
};

struct OptionEntry {
  OptionKind kind = OptionKind::flag;
  /// `--site`, `-q,--quiet`, or an operand's `ID`.
  std::string_view names;
  /// `NAME`, or the choices, as in `slurm|sge`.
  std::string_view placeholder;
  std::string_view help;
  /// Stores one value, which is empty for a bare flag. Throws if it is a bad one.
  std::function<void(const std::string&)> take;
};

/// Whether the command takes a program with arguments, and where its options may then stand.
enum class ProgramPlace { none, among_options, after_options };

struct CommandEntry {
  std::string_view name;
  std::string_view help;
  /// Null if it only gathers subcommands.
  Task<int> (*handler)(const Invocation&) = nullptr;
  ProgramPlace program = ProgramPlace::none;
  std::vector<OptionEntry> options;
  std::vector<CommandEntry> subcommands;
};

/// The entry of `gpurun` itself. Its options fill in `invocation`.
CommandEntry command_table(Invocation& invocation);

}  // namespace gpurun
