// Sees one scheduler job through: submits it, follows its runner, and leaves nothing behind.
// Each step can be repeated, so a broken link or a restart only means starting over from the top
// with what the database remembers.
#pragma once

#include "server/jobs/orders.hpp"
#include "server/sites/site.hpp"
#include "server/store/blob_store.hpp"

namespace gpurun {

/// What the gateway does with news that concerns more than one allocation.
struct AllocationHooks {
  std::function<void(const JobDetail&, const NodeFacts&)> node_learnt;
  /// The job was unfit for its node. True if it has been given another allocation.
  std::function<bool(const AllocationRecord&, const JobEnded&)> try_elsewhere;
};

class Allocation {
 public:
  /// `job` is null if it has ended or moved on, and only the clearing up is left.
  Allocation(AllocationRecord record, std::shared_ptr<LiveJob> job, std::shared_ptr<Site> site,
             JobStore& store, const BlobStore& blobs, AllocationHooks hooks);

  /// Until the job has ended and the site is rid of the allocation.
  Task<> run();

 private:
  Task<> drive();
  Task<std::vector<Blob>> open();
  Task<> give_up_unless_running(Error error);
  Task<> clear_up();
  void show_link_problem();
  void watch_queue();
  std::vector<Blob> blobs() const { return blobs_of(m_detail.spec, m_record.libraries); }

  // allocation_submit.cpp
  Task<> submit(std::vector<Blob> missing);
  Task<SubmitAnswer> submit_once(std::vector<Blob> missing);
  Task<bool> turns_up_in_queue();
  Task<> refuse(std::string reason);
  void mark_submitted(const std::optional<std::string>& scheduler_id);

  // allocation_follow.cpp
  void take_record(const Frame& record);
  Task<> follow();
  Task<> checkpoint_if_due();
  Task<> act_on_stop();
  Task<> act_on_queue();
  Task<ClaimResult> claim();
  Task<QueueEntry> inquire();
  Task<> conclude();
  Task<> release();
  Task<> cancel_in_scheduler();
  /// Makes follow() look again no later than that; true if the time has come.
  bool is_due(Deadline deadline);

  AllocationRecord m_record;
  std::shared_ptr<LiveJob> m_job;
  std::shared_ptr<Site> m_site;
  JobStore& m_store;
  const BlobStore& m_blobs;
  AllocationHooks m_hooks;
  JobDetail m_detail;

  std::shared_ptr<Link> m_link;
  std::optional<OrderBook> m_orders;
  /// How far the journal has been taken in; the record has how far that is durable.
  uint64_t m_journal_offset;
  Deadline m_last_checkpoint = Clock::now();
  Deadline m_last_record;
  Deadline m_wake_by = k_never;

  bool m_runner_has_claim = false;
  std::optional<Deadline> m_stop_since;
  std::optional<Deadline> m_gone_since;
  bool m_cancel_sent = false;
  /// The scheduler never had it, beyond doubt.
  bool m_clearly_refused = false;
  std::optional<JobEnded> m_ended;
  std::optional<Outcome> m_outcome;
};

}  // namespace gpurun
