#include "server/sites/limit_checks.hpp"

namespace gpurun {
namespace {

/// A refused user may have the limit raised, and try again at once.
constexpr Interval k_refusal_life = 1min;
constexpr Interval k_doubt_life = 1h;

}  // namespace

LimitChecks::Verdict LimitChecks::verdict(const std::string& request,
                                          const std::function<Task<Verdict>()>& ask,
                                          const Event& answered) {
  std::erase_if(m_checks, [](const auto& entry) { return entry.second.expires < Clock::now(); });
  const auto [check, is_new] = m_checks.try_emplace(request);
  if (is_new) {
    spawn(run(request, ask(), answered), shared_from_this());
  }
  return check->second.verdict;
}

Task<> LimitChecks::run(std::string request, Task<Verdict> asking, Event answered) {
  Check& check = m_checks.at(request);
  const Finally settle(
      [&] { check.expires = Clock::now() + (check.verdict ? k_refusal_life : k_doubt_life); });
  check.verdict = co_await std::move(asking);
  answered.notify();
}

}  // namespace gpurun
