#include "server/sites/site.hpp"

#include "server/link/bootstrap.hpp"
#include "server/log.hpp"

namespace gpurun {
namespace {

/// Room for the user to answer a few questions.
constexpr Duration k_login_limit = 5min;
constexpr Interval k_first_retry = 250ms;
constexpr Interval k_longest_retry = 1min;
constexpr Interval k_settled_after = 10s;

auto link_settings(const SiteSettings& settings) {
  return std::tie(settings.ssh, settings.ssh_config, settings.transport, settings.work_dir,
                  settings.direct);
}

std::string needs_client() {
  return formatted("a login is needed, since {}", k_needs_client);
}

std::string login_advice(const std::string& site) {
  return formatted("; in a terminal, run 'gpurun site login {}'", site);
}

}  // namespace

Site::Site(std::string name, const LoginContext& login)
    : m_name(std::move(name)),
      m_login(login),
      m_queue(std::make_shared<QueueWatch>(std::bind_front(&Site::list_queue, this))) {
  if (m_login.member) {
    m_link_state = LinkState::login_needed;
    m_link_problem = needs_client() + login_advice(m_name);
  }
}

void Site::configure(SiteSettings settings) {
  if (link_settings(settings) != link_settings(m_settings)) {
    disconnect();
  }
  m_settings = std::move(settings);
  m_queue->set_interval(m_settings.query_interval.value_or(k_default_query_interval));
}

Duration Site::file_delay() const {
  return m_settings.file_delay.value_or(has_scheduler() ? k_default_file_delay : 1s);
}

std::unique_ptr<Scheduler> Site::scheduler() const {
  return make_scheduler(m_settings.scheduler.value(), m_settings, m_welcome);
}

void Site::disconnect() {
  if (m_link) {
    m_link->close();
  }
}

void Site::on_link_change(const std::string& listener, std::function<void()> action) {
  if (action) {
    m_listeners[listener] = std::move(action);
  } else {
    m_listeners.erase(listener);
  }
}

void Site::set_link_state(LinkState state, std::optional<std::string> problem) {
  m_link_state = state;
  m_link_problem = std::move(problem);
  m_link_changed.notify();
  for (const auto& [listener, action] : m_listeners) {
    action();
  }
}

Task<std::shared_ptr<Link>> Site::connect() {
  const auto self = shared_from_this();
  if (link()) {
    co_return m_link;
  }
  if (m_link_state != LinkState::connecting) {
    set_link_state(LinkState::connecting, m_link_problem);
    spawn(attempt_link(), self);
  }
  co_await m_attempt_ended.wait();
  if (!link()) {
    throw m_failure.value_or(
        Error(Problem::unreachable, m_link_problem.value_or("the link broke")));
  }
  co_return m_link;
}

Task<std::shared_ptr<Link>> Site::await_link() {
  while (!link()) {
    if (m_link_state == LinkState::login_needed) {
      co_await m_link_changed.wait();  // Failed logins get accounts locked.
    } else if (Clock::now() < m_next_retry) {
      co_await m_link_changed.wait(m_next_retry);
    } else {
      try {
        co_await connect();
      } catch (const Error&) {
        continue;  // link_problem() tells the user.
      }
    }
  }
  co_return m_link;
}

Task<> Site::attempt_link() {
  m_failure.reset();
  try {
    m_link = co_await open_link();
    m_blobs = std::make_shared<SiteBlobs>();
    log::info("site {}: connected to {}", m_name, m_welcome.host);
    record_login("logged in");
    set_link_state(LinkState::connected, std::nullopt);
  } catch (const std::exception& error) {
    const bool needs_login = problem_of(error) == Problem::login_needed;
    m_failure.emplace(problem_of(error), error.what() + (needs_login ? login_advice(m_name) : ""));
    log::warning("site {}: {}", m_name, error.what());
    record_login(error.what());
    back_off();
    set_link_state(needs_login ? LinkState::login_needed : LinkState::disconnected,
                   printable(m_failure->what()));
  }
  m_attempt_ended.notify();
}

void Site::record_login(std::string_view outcome) const {
  if (m_login.member) {
    m_login.member->audit(formatted("SSH {}: {}", m_settings.ssh.value_or(""), outcome));
  }
}

void Site::back_off() {
  m_next_retry = Clock::now() + m_retry_pause;
  m_retry_pause = std::clamp(2 * m_retry_pause, k_first_retry, k_longest_retry);
}

Task<std::unique_ptr<Transport>> Site::start_transport(Path agent) {
  if (!m_settings.ssh) {
    co_return start_child(agent);
  }
  if (m_login.member && !m_login.questions.has_respondent()) {
    throw Error(Problem::login_needed, needs_client());  // The site sees no failed login.
  }
  const SshLogin login{
      .destination = *m_settings.ssh,
      .config_file = m_settings.ssh_config,
      .agent_socket = m_login.ssh_agent,
      .state_folder = m_login.state_folder,
      .ask =
          [&context = m_login, site = m_name](const std::string& prompt, QuestionKind kind) {
            return context.questions.ask(
                {site, kind == QuestionKind::signature ? prompt : printable(prompt), kind});
          },
      .for_member = m_login.member != nullptr};
  const auto start = m_settings.transport == TransportKind::libssh2 ? start_libssh2 : start_openssh;
  co_return co_await start(login, bootstrap_command());
}

Task<std::shared_ptr<Link>> Site::open_link() {
  const AgentRelease agents = AgentRelease::installed();
  auto transport = co_await start_transport(agents.native());
  const auto stream = transport->stream();
  std::optional<Alarm> limit(std::in_place, k_login_limit, [&] { stream->close(); });
  // Installing the agent over a slow line may take longer; the transport watches it by then.
  const std::function<void()> logged_in = [&] { limit.reset(); };
  const auto last_words = co_await await_relay(*stream, agents, logged_in);
  if (limit && limit->has_rung()) {
    throw unreachable_error(m_settings.ssh.value_or(m_name),
                            "no login within " + format_duration(k_login_limit));
  }
  limit.reset();
  if (last_words) {
    const Error end = co_await transport->explain_end();
    throw Error(end.problem(),
                end.what() + (last_words->empty() ? "" : "; it said: " + *last_words));
  }

  const auto link = std::make_shared<Link>(std::move(transport));
  spawn(run_link(link), shared_from_this());
  const Hello hello{.work_dir = m_settings.work_dir.value_or("~"),
                    .release = agents.id,
                    .direct = m_settings.direct.value_or(true),
                    .local = !has_scheduler()};
  try {
    m_welcome = co_await link->call(hello);
  } catch (const Error&) {
    link->close();
    throw;
  }
  co_return link;
}

Task<> Site::run_link(std::shared_ptr<Link> link) {
  const Deadline opened = Clock::now();
  const std::string why = co_await link->run();
  log::info("site {}: link closed: {}", m_name, why);
  if (Clock::now() - opened > k_settled_after) {
    m_retry_pause = {};  // One that breaks again at once is retried ever more slowly.
  }
  back_off();
  if (m_link == link && m_link_state == LinkState::connected) {
    set_link_state(LinkState::disconnected, printable(why));
  }
}

Task<std::vector<QueueEntry>> Site::list_queue(Strings names) {
  const auto self = shared_from_this();
  const auto current = link();
  if (!current) {
    fail(Problem::disconnected, "site {} has no link", m_name);
  }
  const auto adapter = scheduler();
  const Strings command = adapter->query_command(names);
  const CommandResult result = co_await current->execute(command);
  if (result.status != 0) {
    fail(Problem::system, "{} failed: {}", command[0], last_lines(result.err, 2));
  }
  co_return adapter->read_queue(result.out);
}

}  // namespace gpurun
