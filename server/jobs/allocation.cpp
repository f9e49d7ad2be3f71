#include "server/jobs/allocation.hpp"

#include "server/jobs/plan.hpp"
#include "server/log.hpp"

namespace gpurun {
namespace {

constexpr Interval k_retry_after_error = 5s;
/// On NFS, a runner's open files keep its folder for a moment after it has said goodbye.
constexpr int k_removal_tries = 3;

}  // namespace

Allocation::Allocation(AllocationRecord record, std::shared_ptr<LiveJob> job,
                       std::shared_ptr<Site> site, JobStore& store, const BlobStore& blobs,
                       AllocationHooks hooks)
    : m_record(std::move(record)),
      m_job(std::move(job)),
      m_site(std::move(site)),
      m_store(store),
      m_blobs(blobs),
      m_hooks(std::move(hooks)),
      m_journal_offset(m_record.journal_offset) {
  if (m_job) {
    m_detail = m_store.detail(m_job->status());
  }
}

Task<> Allocation::run() {
  m_site->on_link_change(m_record.name, [this] { show_link_problem(); });
  const Finally leave([this] {
    m_site->on_link_change(m_record.name, {});
    m_site->queue().forget(m_record.name);
  });
  show_link_problem();
  while (true) {
    m_link = co_await m_site->await_link();
    try {
      if (m_job && !has_ended(m_job->state())) {
        co_await drive();
      }
      co_await clear_up();
      co_return;
    } catch (const std::exception& error) {
      log::warning("job {}: {}", m_record.job_id, error.what());
      if (m_link->is_open() && m_job) {
        m_job->show([&](Job& job) { job.link_problem = printable(error.what()); });
      }
    }
    if (m_link->is_open()) {
      co_await sleep_for(k_retry_after_error);
    }
  }
}

void Allocation::show_link_problem() {
  if (m_job && !has_ended(m_job->state())) {
    m_job->show([this](Job& job) { job.link_problem = m_site->link_problem(); });
  }
}

void Allocation::watch_queue() {
  m_site->queue().watch(m_record.name, [this] { m_job->changed().notify(); });
}

Task<> Allocation::drive() {
  show_link_problem();
  m_gone_since.reset();  // Silence while there was no link says nothing.
  std::optional<Error> failure;
  try {
    if (!m_outcome) {
      std::vector<Blob> missing = co_await open();
      if (!m_record.submitted) {
        co_await submit(std::move(missing));
      }
    }
  } catch (const Error& error) {
    m_link->throw_if_closed();
    failure = error;
  }
  if (failure) {
    co_await give_up_unless_running(*failure);
  }
  if (!m_outcome) {
    watch_queue();
    co_await follow();
  }
  co_await conclude();
}

Task<> Allocation::give_up_unless_running(Error error) {
  if (error.problem() == Problem::not_found && m_record.submit_attempts > 0) {
    m_outcome = {JobState::lost, error.what()};
    co_return;
  }
  if (m_record.submit_attempts > 0 && !m_record.submitted) {
    co_await claim();
  }
  if (m_record.submitted || m_runner_has_claim) {
    throw Error(error);
  }
  m_outcome = {JobState::failed, error.what()};
}

Task<std::vector<Blob>> Allocation::open() {
  // The runner's journal keeps coming for as long as the link lasts, whatever happens here.
  m_link->subscribe(m_record.folder, [this](std::string_view records) {
    for_each_frame(records, [this](const Frame& record) { take_record(record); });
  });
  m_orders.emplace(m_record.name);
  const std::string orders =
      make_frame(start_order(m_detail, *m_site, m_record)) + m_orders->take_new(*m_job);
  const OpenAllocation request{.folder = m_record.folder,
                               .create = m_record.submit_attempts == 0,
                               .offset = m_journal_offset,
                               .blobs = m_record.submitted ? std::vector<Blob>() : blobs()};
  const MissingBlobs missing = co_await m_link->call(request, orders);
  co_return missing.blobs;
}

Task<> Allocation::clear_up() {
  m_site->queue().forget(m_record.name);
  m_link->unsubscribe(m_record.folder);
  const CloseAllocation request{m_record.folder};
  for (int tries = 1; tries <= k_removal_tries; ++tries) {
    try {
      co_await m_link->call(request);
      break;
    } catch (const Error& error) {
      m_link->throw_if_closed();
      log::warning("job {}: {}", m_record.job_id, error.what());
    }
    co_await sleep_for(tries * 1s);
  }
  m_store.remove_allocation(m_record.name);
}

}  // namespace gpurun
