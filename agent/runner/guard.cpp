#include "agent/runner/guard.hpp"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "agent/process_table.hpp"
#include "common/system.hpp"
#include "schema/error.hpp"
#include "schema/units.hpp"

namespace gpurun {
namespace {

constexpr int k_kill_rounds = 500;

int watch_over(pid_t runner, const sigset_t& signals) {
  int status = 0;
  while (waitpid(runner, &status, WNOHANG) == 0) {
    const int signal = sigwaitinfo(&signals, nullptr);
    // Grid Engine's SIGUSR2 announces the kill; its SIGUSR1 only a suspension or a soft limit.
    if (signal == SIGTERM || signal == SIGINT || signal == SIGHUP || signal == SIGUSR2) {
      kill(runner, SIGTERM);
    }
  }
  for (int round = 0; round < k_kill_rounds && signal_descendants(SIGKILL) > 0; ++round) {
    std::this_thread::sleep_for(10ms);
    while (waitpid(-1, nullptr, WNOHANG) > 0) {
    }
  }
  if (WIFSIGNALED(status)) {
    fail(Problem::system, "the runner was killed by signal {}", WTERMSIG(status));
  }
  return WEXITSTATUS(status) == 0 ? 0 : 1;
}

}  // namespace

int run_guarded(const std::function<int()>& runner) {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal :
       {SIGTERM, SIGINT, SIGHUP, SIGUSR1, SIGUSR2, SIGXCPU, SIGCHLD, k_guard_died}) {
    sigaddset(&signals, signal);
  }
  sigprocmask(SIG_BLOCK, &signals, nullptr);
  const pid_t child = fork();
  if (child < 0) {
    fail_errno("cannot start the runner");
  }
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  if (child > 0) {
    return watch_over(child, signals);
  }
  setpgid(0, 0);  // Out of reach of a SIGKILL to the job's process group.
  prctl(PR_SET_PDEATHSIG, k_guard_died);
  if (own_variable("SGE_JOB_SPOOL_DIR")) {
    // The notice of a suspension goes to every process, so the program has to inherit this.
    std::ignore = std::signal(SIGUSR1, SIG_IGN);
  }
  return runner();
}

}  // namespace gpurun
