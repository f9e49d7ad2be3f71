// Puts what is measured of a job into the runner's journal.
#pragma once

#include "agent/exchange.hpp"
#include "schema/measurements.hpp"

namespace gpurun {

class JobReporter {
 public:
  JobReporter(std::shared_ptr<Exchange> exchange, std::string job)
      : m_exchange(std::move(exchange)), m_job(std::move(job)) {}

  template <class Record>
  void send(Record record, std::string_view body = {}) const {
    record.job = m_job;
    m_exchange->send(make_frame(record, body));
  }
  void note(std::string text) const { send(JobNote{.text = std::move(text)}); }

  Interval age() const { return Clock::now() - m_began; }
  /// Between reports: each costs the site's file server a write, so a long job makes fewer.
  Interval pause() const { return std::clamp<Interval>(age() / 20, 500ms, 30s); }

 private:
  std::shared_ptr<Exchange> m_exchange;
  std::string m_job;
  Deadline m_began = Clock::now();
};

}  // namespace gpurun
