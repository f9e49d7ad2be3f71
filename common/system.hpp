// Facts about this process and this machine.
#pragma once

#include "schema/job.hpp"

namespace gpurun {

Environment current_environment();
/// Nothing if it is unset or empty.
std::optional<std::string> variable(const Environment& environment, const std::string& name);
std::optional<std::string> own_variable(const char* name);

void lay_over(Environment& environment, const Environment& changes);
/// Puts `value` at the front of a list such as PATH.
void prepend(Environment& environment, const std::string& name, const std::string& value);

/// As a shell finds a command: names with a slash as they are, others through `search_path`.
std::optional<Path> find_program(const std::string& name, std::string_view search_path);

/// Throws if it has been removed.
Path current_folder();
Path own_executable();
std::string host_name();
/// As `uname -m` prints it.
std::string machine_architecture();

/// For a program that keeps a few descriptors open for each job.
void raise_descriptor_limit();

/// Unpredictable: good for keys and tokens.
std::string random_hex(size_t byte_count);

/// `SIGSEGV`.
std::string signal_name(int number);

}  // namespace gpurun
