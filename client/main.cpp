// gpurun: runs a program on a cluster's GPU as if it ran here.
#include <fcntl.h>
#include <unistd.h>

#include <csignal>

#include "client/command_line.hpp"
#include "client/console.hpp"

namespace gpurun {
namespace {

/// A socket must never land on a standard descriptor that the caller has closed.
void fill_standard_descriptors() {
  for (int descriptor = STDIN_FILENO; descriptor <= STDERR_FILENO; ++descriptor) {
    if (fcntl(descriptor, F_GETFD) < 0) {
      open("/dev/null", O_RDWR);
    }
  }
}

int run(const Strings& arguments) {
  fill_standard_descriptors();
  const std::optional<Invocation> invocation = parse_command_line(arguments);
  if (!invocation) {
    return 0;
  }
  console().set_quiet(invocation->quiet);
  const SignalWatch ctrl_c({SIGINT}, [](int /*signal*/) { console().interrupted(); });
  const int status = run_event_loop(invocation->command(*invocation));
  if (status == k_exit_signal_base + SIGINT && console().was_interrupted()) {
    console().exit_interrupted();
  }
  return status;
}

}  // namespace
}  // namespace gpurun

int main(int argc, char** argv) {
  int status = gpurun::k_exit_own_failure;
  try {
    status = gpurun::run({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    gpurun::console().complain(error.what());
  }
  gpurun::console().restore();
  return status;
}
