#include "agent/debug/gdbserver.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "agent/debug/meeting.hpp"
#include "common/files.hpp"
#include "common/fit/nvidia.hpp"
#include "common/process.hpp"
#include "common/system.hpp"
#include "schema/tunnel.hpp"

namespace gpurun {
namespace {

const char* const k_meeting_variable = "GPURUN_MEETING";
/// Linux refuses a longer variable than 128 KiB, though the arguments may be longer together.
constexpr size_t k_debuggee_piece = 100 * k_kib;

std::string debuggee_variable(size_t piece) {
  return formatted("GPURUN_DEBUGGEE_{}", piece);
}

struct Debuggee {
  Strings argv;
  /// Descriptors that it inherits through the gdbserver.
  int in = -1;
  int out = -1;
  int agent = -1;
  std::optional<std::string> shell;
};
BOOST_DESCRIBE_STRUCT(Debuggee, (), (argv, in, out, agent, shell))

/// A gdbserver's command line, around the place where it listens.
struct ServerCall {
  Path server;
  Strings options;
  uint16_t port = 0;
  Strings operands;

  bool starts_program_plainly() const {
    return !operands.empty() && std::ranges::none_of(options, [](const std::string& option) {
      return option == "--attach" || option == "--multi" || option == "--wrapper";
    }) && !operands[0].starts_with("--");
  }
};

int inheritable(int descriptor) {
  return fcntl(descriptor, F_DUPFD, STDERR_FILENO + 1);
}

/// Returns the tunnel, once its other end is ready for the debugger.
Task<int> greet_debugger(Path place, ServerCall call) {
  const Command ask{.argv = {call.server, "--version"}};
  const CommandResult banner = co_await capture(ask, "", 30s);
  TunnelGreeting greeting{.port = call.port};
  if (banner.status != 0) {
    greeting.problem =
        formatted("{} does not run on {}: {}", call.server, host_name(), last_lines(banner.err, 2));
  } else if (const auto release = cuda_gdb_release(banner.out)) {
    greeting.cuda = format_version(*release);
  }
  Fd socket = co_await meet_tunnel(place);
  AsyncFd tunnel(duplicate(socket.get()));
  co_await write_line(tunnel, to_json(greeting));
  if (!greeting.problem) {
    greeting = from_json<TunnelGreeting>(co_await read_line(tunnel));
  }
  if (greeting.problem) {
    throw Error(Problem::refused, *greeting.problem);
  }
  for (const auto& note : greeting.notes) {
    write_all(STDERR_FILENO, formatted("gpurun: {}\n", note), "stderr");
  }
  make_blocking(socket.get());
  co_return socket.release();
}

[[noreturn]] void become_gdbserver(const Path& place, const ServerCall& call) {
  Environment environment = current_environment();
  // Without --once, at the end of its stdin it would print that it reopens it, for ever.
  Strings argv = {call.server, "--once"};
  append(argv, call.options);
  Strings operands = call.operands;
  if (call.starts_program_plainly()) {
    // A gdbserver looks in the current folder first; `--remote NAME` means the PATH alone.
    const auto program =
        find_program(operands[0], (call.port != 0 ? ".:" : "") + own_variable("PATH").value_or(""));
    if (!program || !file_exists(*program)) {
      fail(Problem::not_found, "there is no {} on {}; check the path", operands[0], host_name());
    }
    operands[0] = *program;
    const Debuggee debuggee{operands, inheritable(STDIN_FILENO), inheritable(STDOUT_FILENO),
                            inheritable(open_file(own_executable(), O_PATH).get()),
                            own_variable("SHELL")};
    const std::string json = to_json(debuggee);
    for (size_t done = 0; done < json.size(); done += k_debuggee_piece) {
      environment[debuggee_variable(done / k_debuggee_piece)] = json.substr(done, k_debuggee_piece);
    }
    environment["SHELL"] = "/bin/sh";  // The user's might read start-up files.
    // Some releases give these words to a shell, and some do not.
    append(argv, {"--wrapper", formatted("/proc/self/fd/{}", debuggee.agent), "debuggee", "--"});
    operands.resize(1);
  }
  argv.emplace_back("-");
  append(argv, operands);

  const Fd tunnel(run_event_loop(greet_debugger(place, call)));
  if (call.port != 0) {
    // Eclipse looks for these words within one piece of output.
    write_all(STDERR_FILENO, formatted("Listening on port {}\n", call.port), "stderr");
  }
  dup2(tunnel.get(), STDIN_FILENO);
  dup2(tunnel.get(), STDOUT_FILENO);
  become({.argv = argv, .environment = environment});
}

Path required(const std::optional<Path>& server) {
  if (!server) {
    fail(Problem::refused,
         "{} has neither cuda-gdbserver nor gdbserver; name a module that has one with --module",
         host_name());
  }
  return *server;
}

Path own_gdbserver() {
  return required(find_gdbserver(current_environment()));
}

std::optional<uint16_t> port_in(const std::string& word) {
  const size_t colon = word.rfind(':');
  const auto port =
      colon == std::string::npos ? std::nullopt : parse_integer(word.substr(colon + 1));
  return port && std::in_range<uint16_t>(*port) ? std::optional<uint16_t>(*port) : std::nullopt;
}

}  // namespace

std::optional<Path> find_gdbserver(const Environment& environment) {
  for (const char* name : k_gdbserver_names) {
    for (const auto& folder : words(variable(environment, "PATH").value_or(""), ":")) {
      std::error_code absent;
      if (const auto found = find_program(name, folder);
          found && !equivalent(*found, own_executable(), absent)) {
        return found;
      }
    }
  }
  return std::nullopt;
}

Strings under_gdbserver(const Strings& program, const std::optional<Path>& server,
                        const Path& place) {
  Strings argv = {own_executable(), "gdbserver", place, required(server)};
  append(argv, program);
  return argv;
}

void serve_program(const Path& place, const Path& server, const Strings& program) {
  become_gdbserver(place,
                   {.server = server.empty() ? own_gdbserver() : server, .operands = program});
}

void offer_gdbserver_stand_ins(const Path& folder, const Path& place, Environment& environment) {
  make_folders(folder);
  for (const char* name : k_gdbserver_names) {
    create_symlink(own_executable(), folder / name);
  }
  prepend(environment, "PATH", folder);
  environment[k_meeting_variable] = place;
}

bool is_gdbserver_name(const Path& name) {
  return std::ranges::count(k_gdbserver_names, name.filename()) > 0;
}

void stand_in_for_gdbserver(const Strings& arguments) {
  const Path server = own_gdbserver();
  const auto address = std::ranges::find_if(arguments, [](const std::string& word) {
    return word == "-" || word == "stdio" || port_in(word);
  });
  const auto port = address == arguments.end() ? std::nullopt : port_in(*address);
  if (!port) {
    Strings argv = {server};
    append(argv, arguments);
    become({.argv = argv});
  }
  if (*port == 0) {
    fail(Problem::invalid, "name a port other than 0, as in: gdbserver :2345 PROGRAM");
  }
  become_gdbserver(own_variable(k_meeting_variable).value_or(""),
                   {server, {arguments.begin(), address}, *port, {address + 1, arguments.end()}});
}

void start_debuggee() {
  Environment environment = current_environment();
  std::string json;
  for (size_t piece = 0; const auto part = environment.extract(debuggee_variable(piece)); ++piece) {
    json += part.mapped();
  }
  const auto debuggee = from_json<Debuggee>(json);
  environment["SHELL"] = debuggee.shell.value_or("/bin/sh");
  dup2(debuggee.in, STDIN_FILENO);
  dup2(debuggee.out, STDOUT_FILENO);
  for (const int descriptor : {debuggee.in, debuggee.out, debuggee.agent}) {
    close(descriptor);
  }
  become({.argv = debuggee.argv, .environment = environment});
}

}  // namespace gpurun
