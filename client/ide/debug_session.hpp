// Joins a debugger to the gdbserver of a job, while the job's output is shown as usual.
#pragma once

#include "client/ide/debugger.hpp"
#include "client/ide/tunnel.hpp"
#include "client/invocation.hpp"

namespace gpurun {

class DebugSession : public std::enable_shared_from_this<DebugSession> {
 public:
  /// Takes the port or the stdio that the invocation names, so that a fault shows before any wait.
  DebugSession(const Invocation& invocation, std::optional<Debugger> debugger);

  /// To be spawned at once: a debugger that has connected must be kept from giving up.
  Task<> keep_debugger_waiting();
  /// Until the job has ended, and a debugger that was started for it has too.
  Task<Job> attend(GatewayClient& gateway, const JobSpec& spec, std::string id);

 private:
  Task<> serve(Job job, std::string meeting);
  Task<> connect_debugger(const Job& job, std::string meeting);
  Task<> run_debugger(const Job& job, Debugger debugger, std::shared_ptr<Stream> tunnel);
  Task<> carry(std::shared_ptr<Stream> tunnel);

  const Invocation& m_invocation;
  std::optional<Debugger> m_debugger;
  GatewayClient m_gateway;
  std::string m_job_id;

  std::optional<OwnPort> m_port;
  /// The debugger's connection, once it has come.
  std::shared_ptr<Stream> m_client;
  bool m_server_is_ready = false;
  Event m_waiting_over;
  Event m_no_more_filler;

  std::shared_ptr<Stream> m_ungreeted;
  Event m_job_ended;
  bool m_was_cancelled = false;
  Event m_served;
  std::optional<Error> m_failure;
  int m_debugger_status = 0;
};

}  // namespace gpurun
