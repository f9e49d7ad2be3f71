// Removes old jobs, so that a gateway's state does not grow for ever.
#pragma once

#include "server/jobs/jobs.hpp"

namespace gpurun {

/// Now and once a day, for as long as `jobs` lives.
class Retention {
 public:
  Retention(Jobs& jobs, const JobStore& store, Path settings_file);

 private:
  void look_in(Interval delay);
  Task<> remove_expired();

  Jobs& m_jobs;
  const JobStore& m_store;
  Path m_settings_file;
  std::optional<Alarm> m_next_look;
};

}  // namespace gpurun
