// Brings a login's questions to a user who is there to answer. Each goes to one person, however
// many commands are waiting for that login.
#pragma once

#include "common/async.hpp"
#include "schema/api.hpp"

namespace gpurun {

/// A client that has offered to answer.
struct Respondent {
  std::optional<Question> question;
  uint64_t questions_put = 0;
  std::optional<Answer> answer;
  bool present = true;
  Event changed;
};

class Questions {
 public:
  /// It is asked for as long as it is `present`.
  std::shared_ptr<Respondent> join();
  void leave(const std::shared_ptr<Respondent>& respondent);
  bool has_respondent() const { return !m_respondents.empty(); }

  /// Asks the newest respondent, who most likely caused the login, and the next if that one
  /// leaves or cannot answer. Nothing if none answers in time.
  Task<std::optional<std::string>> ask(Question question);

 private:
  std::vector<std::shared_ptr<Respondent>> m_respondents;
};

}  // namespace gpurun
