// One site while the gateway runs: its settings, its link and its view of the queue.
#pragma once

#include "server/link/questions.hpp"
#include "server/member.hpp"
#include "server/sites/limit_checks.hpp"
#include "server/sites/queue_watch.hpp"
#include "server/sites/site_blobs.hpp"

namespace gpurun {

/// What the gateway lends to every login.
struct LoginContext {
  Path state_folder;
  std::optional<std::string> ssh_agent;
  Questions& questions;
  /// Set for a group's user.
  std::shared_ptr<const Member> member;
};

class Site : public std::enable_shared_from_this<Site> {
 public:
  Site(std::string name, const LoginContext& login);

  const std::string& name() const { return m_name; }
  const SiteSettings& settings() const { return m_settings; }
  /// Drops the link if it was opened with other settings.
  void configure(SiteSettings settings);
  bool has_scheduler() const { return m_settings.scheduler != SchedulerKind::local; }
  Duration file_delay() const;

  /// The open link, or one attempt to open it, which all callers share. Throws if that fails.
  Task<std::shared_ptr<Link>> connect();
  /// For jobs under way: keeps trying, except that a login which needs the user waits for one.
  Task<std::shared_ptr<Link>> await_link();
  /// Null while there is none.
  std::shared_ptr<Link> link() const { return m_link && m_link->is_open() ? m_link : nullptr; }
  void disconnect();

  LinkState link_state() const { return m_link_state; }
  const std::optional<std::string>& link_problem() const { return m_link_problem; }
  /// `action` is called when either of those changes, until it is replaced by an empty one.
  void on_link_change(const std::string& listener, std::function<void()> action);

  // These need a link to have been open once.
  const Welcome& welcome() const { return m_welcome; }
  std::unique_ptr<Scheduler> scheduler() const;
  const std::shared_ptr<SiteBlobs>& blobs() const { return m_blobs; }
  QueueWatch& queue() { return *m_queue; }
  LimitChecks& limits() { return *m_limits; }

 private:
  Task<> attempt_link();
  Task<> run_link(std::shared_ptr<Link> link);
  Task<std::shared_ptr<Link>> open_link();
  Task<std::unique_ptr<Transport>> start_transport(Path agent);
  Task<std::vector<QueueEntry>> list_queue(Strings names);
  void set_link_state(LinkState state, std::optional<std::string> problem);
  void back_off();
  void record_login(std::string_view outcome) const;

  std::string m_name;
  const LoginContext& m_login;
  SiteSettings m_settings;
  std::shared_ptr<QueueWatch> m_queue;
  std::shared_ptr<LimitChecks> m_limits = std::make_shared<LimitChecks>();

  std::shared_ptr<Link> m_link;
  std::shared_ptr<SiteBlobs> m_blobs = std::make_shared<SiteBlobs>();
  Welcome m_welcome;
  LinkState m_link_state = LinkState::disconnected;
  std::optional<std::string> m_link_problem;
  std::optional<Error> m_failure;
  Interval m_retry_pause{};
  Deadline m_next_retry;
  Event m_link_changed;
  Event m_attempt_ended;
  std::map<std::string, std::function<void()>> m_listeners;
};

}  // namespace gpurun
