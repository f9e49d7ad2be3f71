#include "agent/task_epilog.hpp"

#include "common/files.hpp"
#include "common/process.hpp"
#include "common/socket.hpp"
#include "common/system.hpp"
#include "schema/link.hpp"

namespace gpurun {
namespace {

/// Slurm kills an epilog after five seconds.
constexpr Interval k_srun_patience = 2s;

Task<bool> answers(std::string host, uint16_t port) {
  Fd socket = start_connecting(host, port);
  if (!socket) {
    co_return false;
  }
  AsyncFd peer(std::move(socket));
  const Alarm patience(k_srun_patience, [&] { peer.close(); });
  const bool settled = co_await peer.writable();
  co_return settled&& is_connected(peer.get());
}

}  // namespace

void install_task_epilog(const Path& agents) {
  // A script, since an epilog takes no arguments, and the node's processor is not known here.
  if (!file_exists(agents / k_task_epilog)) {
    write_file(agents / k_task_epilog,
               formatted("#!/bin/sh\nexec \"${{0%/*}}/{}$(uname -m)\" {}\n", k_agent_prefix,
                         k_task_epilog),
               k_private_program);
  }
}

Task<int> give_back_if_srun_is_gone() {
  const auto job = own_variable("SLURM_JOB_ID");
  const auto host = own_variable("SLURM_SRUN_COMM_HOST");
  const auto port = parse_integer(own_variable("SLURM_SRUN_COMM_PORT").value_or(""));
  if (!job || !host || !port) {
    co_return 0;
  }
  const bool is_there = co_await answers(*host, static_cast<uint16_t>(*port));
  if (!is_there) {
    const Command cancel{.argv = {"scancel", *job}};
    co_await capture(cancel, "", 30s);
  }
  co_return 0;
}

}  // namespace gpurun
