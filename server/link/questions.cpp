#include "server/link/questions.hpp"

namespace gpurun {
namespace {

/// sshd gives up after two minutes by default; a passphrase is asked within that time too.
constexpr Interval k_answer_limit = 3min;

}  // namespace

std::shared_ptr<Respondent> Questions::join() {
  return m_respondents.emplace_back(std::make_shared<Respondent>());
}

void Questions::leave(const std::shared_ptr<Respondent>& respondent) {
  respondent->present = false;
  respondent->changed.notify();
  std::erase(m_respondents, respondent);
}

Task<std::optional<std::string>> Questions::ask(Question question) {
  const Deadline deadline = Clock::now() + k_answer_limit;
  std::set<std::shared_ptr<Respondent>> asked;
  while (Clock::now() < deadline) {
    const auto next = std::find_if(m_respondents.rbegin(), m_respondents.rend(),
                                   [&](const auto& one) { return !asked.contains(one); });
    if (next == m_respondents.rend()) {
      break;
    }
    // NOLINTNEXTLINE(performance-unnecessary-copy-initialization): it may leave while we wait.
    const auto respondent = *next;
    if (respondent->question) {
      co_await respondent->changed.wait(deadline);  // Busy with another site's login.
      continue;
    }
    respondent->question = question;
    ++respondent->questions_put;
    respondent->answer.reset();
    respondent->changed.notify();
    while (respondent->present && !respondent->answer && Clock::now() < deadline) {
      co_await respondent->changed.wait(deadline);
    }
    respondent->question.reset();
    respondent->changed.notify();
    const auto answer = std::exchange(respondent->answer, std::nullopt);
    if (!answer) {
      leave(respondent);
    } else if (answer->text) {
      co_return answer->text;
    }
    asked.insert(respondent);
  }
  co_return std::nullopt;
}

}  // namespace gpurun
