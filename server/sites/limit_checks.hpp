// Finds out whether a request that waits at a shared limit can ever start. The jobs of a sweep all
// ask for the same, so they share one answer.
#pragma once

#include "common/async.hpp"
#include "schema/text.hpp"

namespace gpurun {

class LimitChecks : public std::enable_shared_from_this<LimitChecks> {
 public:
  using Verdict = std::optional<std::string>;

  /// Why jobs with this request will never start, if that is known. If it has not been asked
  /// lately, `ask` is started, and `answered` is notified at its end.
  Verdict verdict(const std::string& request, const std::function<Task<Verdict>()>& ask,
                  const Event& answered);

 private:
  struct Check {
    Verdict verdict;
    Deadline expires = k_never;
  };

  Task<> run(std::string request, Task<Verdict> asking, Event answered);

  std::map<std::string, Check> m_checks;
};

}  // namespace gpurun
