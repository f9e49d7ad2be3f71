// Runs the node's gdbserver on its stdin and stdout, with a tunnel at their other end.
#pragma once

#include "schema/job.hpp"

namespace gpurun {

inline constexpr std::array k_gdbserver_names = {"cuda-gdbserver", "gdbserver"};

/// cuda-gdbserver if that PATH has one, else gdbserver; never a stand-in.
std::optional<Path> find_gdbserver(const Environment& environment);

/// What is started in place of `program`. Throws if there is no `server`.
Strings under_gdbserver(const Strings& program, const std::optional<Path>& server,
                        const Path& place);
/// That is `gpurun-agent gdbserver PLACE SERVER PROGRAM [ARG...]`. An empty SERVER is looked for.
[[noreturn]] void serve_program(const Path& place, const Path& server, const Strings& program);

/// Puts the agent first on the PATH under the names of the gdbservers.
void offer_gdbserver_stand_ins(const Path& folder, const Path& place, Environment& environment);
bool is_gdbserver_name(const Path& name);
/// The agent under such a name, as an IDE calls it: `gdbserver [OPTION...] :PORT PROGRAM [ARG...]`.
/// The port is opened on the user's own machine, where the IDE dials it.
[[noreturn]] void stand_in_for_gdbserver(const Strings& arguments);

/// `gpurun-agent debuggee`, through which the gdbserver starts the program. On stdio it would take
/// the program's stdin away, mix its output, and let a shell read its arguments.
[[noreturn]] void start_debuggee();

}  // namespace gpurun
