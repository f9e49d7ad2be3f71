// ssh.
#include <unistd.h>

#include <csignal>

#include "client/commands/holds.hpp"
#include "client/console.hpp"
#include "client/ide/ssh_bridge.hpp"
#include "client/settings.hpp"
#include "client/table.hpp"
#include "common/process.hpp"
#include "common/system.hpp"

namespace gpurun {
namespace {

constexpr int k_ssh_own_failure = 255;
const char* const k_login_variables = "GPURUN_LOGIN_VARIABLES";

/// The site's newest hold that is granted, or the one with that id.
Task<std::optional<Hold>> usable_hold(std::optional<std::string> site,
                                      std::optional<std::string> id) {
  GatewayClient gateway;
  const auto list = co_await gateway.get<HoldList>("/v1/holds");
  std::optional<Hold> found;
  for (const Hold& hold : list.holds) {
    if ((hold.state == HoldState::idle || hold.state == HoldState::busy) &&
        (id ? hold.id == *id : hold.site == site)) {
      found = hold;
    }
  }
  co_return found;
}

/// It never takes a hold: IDEs connect again unasked, at night too.
Task<> serve_login(std::shared_ptr<Stream> client, SshIdentity identity, JobSpec login,
                   std::optional<std::string> hold_id) {
  const auto hold = co_await usable_hold(login.site, hold_id);
  if (!hold) {
    fail(Problem::not_found, "there is no hold {}; take one with 'gpurun hold --site {}'",
         hold_id.value_or("at " + login.site.value()), login.site.value());
  }
  co_await bridge_ssh(client, identity, hold->id, login);
}

Task<> serve_login_and_complain(Task<> serving) {
  try {
    co_await std::move(serving);
  } catch (const Error& error) {
    console().complain(error.what());
  }
}

Task<> serve_port(OwnPort& port, SshIdentity identity, SiteAccount account, JobSpec login,
                  std::optional<std::string> hold_id) {
  console().print(format_facts({{"Host", "127.0.0.1"},
                                {"Port", std::to_string(port.number())},
                                {"User", account.user},
                                {"Private key", identity.user_key()},
                                {"Known hosts", identity.known_hosts()}}));
  console().say("logins go to your hold until you press Ctrl-C");
  while (true) {
    const auto client = co_await port.accept();
    spawn(serve_login_and_complain(serve_login(client, identity, login, hold_id)));
  }
}

Task<int> run_ssh(const Invocation& invocation, const SshIdentity& identity,
                  const SiteAccount& account, const JobSpec& login, std::string hold) {
  Strings proxy_options = {"--id", hold};
  for (const auto& module : login.modules) {
    append(proxy_options, {"--module", module});
  }
  // Other users can read a command line, so the values travel in the environment.
  Command ssh{.argv = {"ssh", "-F", "/dev/null"},
              .environment = current_environment(),
              .shares_terminal = true};
  ssh.environment->insert_or_assign(k_login_variables, to_json(login.env));
  for (const auto& setting : ssh_settings(identity, account, proxy_options)) {
    append(ssh.argv, {"-o", setting});
  }
  append(ssh.argv, invocation.client_args);
  if (invocation.tty) {
    ssh.argv.emplace_back("-tt");
  }
  append(ssh.argv, {"-o", "LogLevel ERROR", "--", ssh_alias(account.site)});
  if (!invocation.job.program.empty()) {
    ssh.argv.push_back(invocation.job.program);
    append(ssh.argv, invocation.job.args);
  }
  const Process process(ssh, {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO});
  console().on_interrupt([] {});  // ssh hears it too.
  const SignalWatch ended({SIGTERM, SIGHUP}, [&](int signal) { process.signal(signal); });
  const ExitStatus status = co_await process.wait();
  if (status.code != k_ssh_own_failure) {
    co_return status.as_in_shell();
  }
  const auto still_there = co_await usable_hold(account.site, hold);
  if (!still_there) {
    console().complain(formatted("hold {} has ended, and the login with it", hold));
  }
  co_return k_ssh_own_failure;
}

bool names_resources(const Invocation& invocation) {
  const JobSpec& job = invocation.job;
  return to_json(job.resources) != to_json(Resources()) || !job.scheduler_args.empty() ||
         job.fresh || invocation.idle;
}

Task<std::string> hold_to_use(GatewayClient& gateway, const Invocation& invocation,
                              std::string site) {
  std::optional<Hold> hold;
  if (invocation.hold_id || !names_resources(invocation)) {
    hold = co_await usable_hold(site, invocation.hold_id);
  }
  if (!hold && invocation.hold_id) {
    fail(Problem::not_found, "there is no hold {} that is granted; see 'gpurun ls'",
         *invocation.hold_id);
  }
  if (!hold) {
    hold = co_await take_hold(gateway, invocation);
  }
  co_return hold->id;
}

}  // namespace

Task<int> ssh_command(const Invocation& invocation) {
  const bool has_command = !invocation.job.program.empty() || !invocation.client_args.empty();
  if (std::ranges::count(std::array{has_command, invocation.stdio, invocation.port.has_value(),
                                    invocation.print_only},
                         true) > 1) {
    fail(Problem::invalid, "give only one of a command, --stdio, --port and --config");
  }
  GatewayClient gateway;
  JobSpec login = invocation.job;
  const std::shared_ptr<Stream> stdio = invocation.stdio ? take_stdio() : nullptr;
  std::optional<OwnPort> port;
  if (invocation.port) {
    port.emplace(*invocation.port, Strangers::may_log_in);
  }
  if (!stdio) {
    apply_defaults(login, load_settings(gateway.home(), current_folder()));
  } else if (const auto variables = own_variable(k_login_variables)) {
    login.env.merge(from_json<Environment>(*variables));
  }
  const SiteAccount account = co_await account_at(gateway, login.site);
  login.site = account.site;
  const SshIdentity identity = co_await SshIdentity::provide(gateway.home());
  if (invocation.print_only) {
    console().print(ssh_host_block(identity, account));
  } else if (stdio) {
    co_await serve_login(stdio, identity, login, invocation.hold_id);
  } else {
    const std::string hold = co_await hold_to_use(gateway, invocation, account.site);
    if (!port) {
      co_return co_await run_ssh(invocation, identity, account, login, hold);
    }
    co_await serve_port(*port, identity, account, login, invocation.hold_id);
  }
  co_return 0;
}

}  // namespace gpurun
