// Sees one scheduler job through: submits it, hands its runner jobs, follows it, and leaves nothing
// behind. Each step can be repeated, so a broken link or a restart only means starting over from
// the top with what the database remembers.
#pragma once

#include "schema/tunnel.hpp"
#include "server/jobs/assignment.hpp"
#include "server/jobs/upload.hpp"

namespace gpurun {

/// What the gateway does with news that concerns more than one allocation.
struct AllocationHooks {
  std::function<void(const Site&, const JobDetail&, const NodeFacts&)> node_learnt;
  /// The job has certainly not started, for this reason. True if it has been assigned anew.
  std::function<bool(const std::shared_ptr<Site>&, const Assignment&, const JobEnded&)>
      try_elsewhere;
  std::function<void(const std::shared_ptr<Site>&, const std::string& job_id)> job_ended;
};

/// Throws if the site's settings rule it out.
void require_tunnels(const Site& site, TunnelTarget target);

class Allocation : public std::enable_shared_from_this<Allocation> {
 public:
  Allocation(AllocationRecord record, std::shared_ptr<Site> site, JobStore& store,
             const BlobStore& blobs, const AllocationHooks& hooks);

  /// The founder comes first, before run().
  void add(std::shared_ptr<Assignment> assignment);
  /// Until its jobs have ended or moved on, and the site is rid of it.
  Task<> run();

  const AllocationRecord& record() const { return m_record; }
  const std::vector<std::shared_ptr<Assignment>>& jobs() const { return m_jobs; }

  Task<std::shared_ptr<Stream>> open_tunnel(TunnelRequest request);

  // For a hold.
  bool takes_jobs() const { return m_record.hold && !m_record.hold->is_released() && !is_over(); }
  Hold describe() const;
  /// 0 releases it, as soon as its jobs are done.
  void set_idle_time(Duration idle);

 private:
  using AssignmentPtr = std::shared_ptr<Assignment>;

  Task<> drive();
  std::shared_ptr<Link::Call> open();
  Task<> give_up_unless_running(Error error);
  Task<> clear_up();
  bool is_over() const;
  void show_all(const std::function<void(Job&)>& change);
  void show_link_problem();
  void watch_queue();
  /// No job has started here, and none will: the founder ends like this.
  void end_unclaimed(const Outcome& outcome);

  // allocation_tunnel.cpp
  StartJob login_order(const TunnelRequest& request) const;

  // allocation_submit.cpp
  Task<> submit(std::shared_ptr<Link::Call> opening);
  Task<SubmitAnswer> submit_once(std::shared_ptr<Link::Call> opening, bool distrust);
  Task<bool> turns_up_in_queue();
  Task<> refuse(std::string reason);
  void mark_submitted(const std::optional<std::string>& scheduler_id);

  // allocation_jobs.cpp
  void take_record(const Frame& record);
  void take_job_record(const Frame& record, Assignment& assignment);
  void take_runner_start(const RunnerStarted& started);
  void serve(const AssignmentPtr& assignment);
  Upload upload_for(Assignment& assignment);
  Task<> deliver(AssignmentPtr assignment);
  std::shared_ptr<Link::Call> post_order(Assignment& assignment, const std::string& blobs,
                                         bool confirm);
  void give_up_delivery(Assignment& assignment, const Error& error);
  void remove(const AssignmentPtr& assignment);
  Task<> settle_those_over();
  Task<> settle(AssignmentPtr assignment, std::optional<QueueEntry> eviction);

  // allocation_follow.cpp
  Task<> follow();
  Task<> checkpoint_if_due();
  Task<> act_on_stops();
  Task<> act_on_queue();
  Task<> act_on_limits();
  Task<ClaimResult> claim();
  Task<QueueEntry> inquire();
  /// After a runner has vanished: finds the jobs that it had not begun, and makes sure it never
  /// will.
  Task<> take_back_waiting_jobs();
  /// Once it is over: what becomes of the jobs that have no last record.
  void decide_the_rest();
  Task<> conclude();
  Task<> release(bool leaves_by_itself);
  Task<> cancel_in_scheduler();
  /// Makes follow() look again no later than that; true if the time has come.
  bool is_due(Deadline deadline);

  AllocationRecord m_record;
  std::shared_ptr<Site> m_site;
  JobStore& m_store;
  const BlobStore& m_blobs;
  const AllocationHooks& m_hooks;
  std::vector<AssignmentPtr> m_jobs;
  /// A login gets its modules.
  std::shared_ptr<LiveJob> m_latest_job;
  Event m_changed;
  Deadline m_wake_by = k_never;

  std::shared_ptr<Link> m_link;
  std::optional<HoldTerms> m_terms_posted;
  /// How far the journal has been taken in; the record has how far that is durable.
  uint64_t m_journal_offset;
  std::string m_output_job;
  /// Since the last checkpoint: the jobs whose claims can go.
  Strings m_settled;
  Deadline m_last_checkpoint = Clock::now();
  Deadline m_last_record;

  bool m_runner_has_claim;
  std::optional<Deadline> m_gone_since;
  std::optional<Deadline> m_released_since;
  bool m_cancel_sent = false;
  /// The scheduler never had it, beyond doubt.
  bool m_clearly_refused = false;
  std::optional<RunnerEnded> m_runner_ended;
  /// It has ended with no word from a runner: what that means for a job that may have been posted.
  std::function<Outcome(const Assignment&)> m_silent_end;
  bool m_never_claimed = false;
};

}  // namespace gpurun
