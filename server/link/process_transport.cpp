// The transports that are a process: the relay itself, and the system's ssh.
#include <pwd.h>
#include <unistd.h>

#include <csignal>

#include "common/process.hpp"
#include "common/socket.hpp"
#include "common/system.hpp"
#include "server/link/askpass.hpp"
#include "server/link/ssh_config.hpp"

namespace gpurun {
namespace {

constexpr int k_ssh_failed = 255;

class ProcessTransport : public Transport {
 public:
  ~ProcessTransport() override {
    if (m_stream) {
      m_stream->close();
    }
  }

  void start(const Command& command) {
    auto [near, far] = socket_pair();
    m_process.emplace(command, StandardStreams{far.get(), far.get(), m_errors.write_end()});
    m_stream = std::make_shared<AsyncFd>(std::move(near));
  }

  std::shared_ptr<Stream> stream() const override { return m_stream; }

  Task<Error> explain_end() override {
    m_stream->close();
    const Alarm patience(2s, [this] { kill(); });
    const ExitStatus status = co_await m_process->wait();
    co_return interpret(status, m_errors.text());
  }

 protected:
  virtual Error interpret(const ExitStatus& /*status*/, const std::string& errors) const {
    return ended_error("the relay on this machine", errors);
  }

  void kill() const { m_process->signal(SIGKILL); }

 private:
  Collector m_errors{16 * k_kib};
  std::optional<Process> m_process;
  std::shared_ptr<Stream> m_stream;
};

class OpenSshTransport final : public ProcessTransport {
 public:
  OpenSshTransport(const SshLogin& login, SshConfig config)
      : m_destination(login.destination),
        m_config(std::move(config)),
        m_askpass(login.state_folder, std::bind_front(ask_or_give_up, login.ask, m_unanswered)) {}

  const AskpassServer& askpass() const { return m_askpass; }

  void start_ssh(const Command& command) {
    start(command);
    m_unanswered->give_up = [this] { kill(); };
  }

  ~OpenSshTransport() override { m_unanswered->give_up = nullptr; }

 private:
  struct Unanswered {
    std::optional<std::string> prompt;
    std::function<void()> give_up;
  };

  static Task<std::optional<std::string>> ask_or_give_up(Ask ask,
                                                         std::shared_ptr<Unanswered> unanswered,
                                                         std::string prompt, QuestionKind kind) {
    auto answer = co_await ask(prompt, kind);
    if (!answer && kind != QuestionKind::notice && unanswered->give_up) {
      // Left alone, ssh would send empty passwords, and the site would count failed logins.
      unanswered->prompt = prompt;
      unanswered->give_up();
    }
    co_return answer;
  }

  Error interpret(const ExitStatus& status, const std::string& errors) const override {
    if (m_unanswered->prompt) {
      return unanswered_error(m_destination, *m_unanswered->prompt);
    }
    if (status.code != k_ssh_failed) {
      return ended_error(m_destination, errors);
    }
    if (contains(errors, "HOST IDENTIFICATION HAS CHANGED")) {
      return changed_host_key_error(m_config.known_name, m_config.known_hosts_files.at(0));
    }
    if (contains(errors, "Host key verification failed")) {
      return unknown_host_key_error(m_destination);
    }
    if (contains(errors, "Permission denied") || contains(errors, "authentication failures")) {
      return denied_error(m_destination, last_lines(errors, 1));
    }
    return unreachable_error(m_destination, last_lines(errors, 1));
  }

  std::string m_destination;
  SshConfig m_config;
  std::shared_ptr<Unanswered> m_unanswered = std::make_shared<Unanswered>();
  AskpassServer m_askpass;
};

/// The gateway's environment is that of whichever command started it, and jobs must not see it.
Environment bare_environment() {
  Environment environment;
  if (const passwd* account = getpwuid(getuid())) {
    environment = {{"USER", account->pw_name},
                   {"LOGNAME", account->pw_name},
                   {"HOME", account->pw_dir},
                   {"SHELL", account->pw_shell}};
  }
  for (const char* name : {"HOME", "PATH", "SLURM_CONF", "SLURM_CONF_SERVER", "SGE_ROOT",
                           "SGE_CELL", "SGE_QMASTER_PORT", "SGE_EXECD_PORT"}) {
    if (const auto value = own_variable(name)) {
      environment[name] = *value;
    }
  }
  return environment;
}

}  // namespace

std::unique_ptr<Transport> start_child(const Path& agent) {
  auto transport = std::make_unique<ProcessTransport>();
  transport->start({.argv = {agent, "relay"}, .environment = bare_environment()});
  return transport;
}

Task<std::unique_ptr<Transport>> start_openssh(SshLogin login, std::string command) {
  const SshConfig config = co_await resolve_ssh_config(login);
  auto transport = std::make_unique<OpenSshTransport>(login, config);
  Command ssh{.argv = ssh_command(login), .environment = current_environment()};
  // What the user's configuration sets up for interactive logins has no place on this one. And only
  // what ssh logs tells a refused login, which must not be repeated, from a broken line.
  for (const char* option : {"ClearAllForwardings=yes", "ForwardAgent=no", "ForwardX11=no",
                             "PermitLocalCommand=no", "RemoteCommand=none", "ConnectTimeout=15",
                             "ServerAliveInterval=15", "ServerAliveCountMax=4", "LogLevel=INFO"}) {
    ssh.argv.push_back(formatted("-o{}", option));
  }
  if (!config.master_persists) {
    ssh.argv.emplace_back("-oControlMaster=no");  // The user's sessions would end with our link.
  }
  // ssh's own first choice takes several times the CPU of this one, which processors do in
  // hardware.
  constexpr std::string_view k_quick_cipher = "aes256-gcm@openssh.com";
  if (config.ciphers.starts_with("chacha20") && contains(config.ciphers, k_quick_cipher)) {
    ssh.argv.push_back(formatted("-oCiphers={},{}", k_quick_cipher, config.ciphers));
  }
  ssh.argv.insert(ssh.argv.end(), {"-oStrictHostKeyChecking=" + config.host_key_checking, "-T",
                                   "--", login.destination, command});
  transport->askpass().install(*ssh.environment);
  if (login.agent_socket) {
    (*ssh.environment)["SSH_AUTH_SOCK"] = *login.agent_socket;
  }
  transport->start_ssh(ssh);
  co_return transport;
}

}  // namespace gpurun
